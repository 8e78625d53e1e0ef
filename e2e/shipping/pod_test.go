//go:build e2e

package shipping

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

const chartDir = "deploy/helm/lag-exporter"

// object has the fields that the tests read, of every kind that the chart renders.
type object struct {
	Kind     string
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Data       map[string]string
	StringData map[string]string `yaml:"stringData"`
	Spec       struct {
		Replicas  int
		ClusterIP string `yaml:"clusterIP"`
		Template  struct{ Spec pod }
		ruleFile  `yaml:",inline"`
	}
	text string
}

type ruleFile struct {
	Groups []struct {
		Name  string
		Rules []struct {
			Alert, Record, Expr, For string
			Labels, Annotations      map[string]string
		}
	}
}

type pod struct {
	ServiceAccountName string `yaml:"serviceAccountName"`
	Containers         []struct {
		Args  []string
		Ports []struct {
			ContainerPort int `yaml:"containerPort"`
		}
		Liveness     probe               `yaml:"livenessProbe"`
		Readiness    probe               `yaml:"readinessProbe"`
		VolumeMounts []map[string]string `yaml:"volumeMounts"`
	}
	Volumes []struct {
		Name   string
		Secret map[string]string
	}
}

type probe struct {
	HTTPGet   map[string]string `yaml:"httpGet"`
	TCPSocket map[string]string `yaml:"tcpSocket"`
}

// manifests is what helm template prints, by kind.
type manifests map[string][]object

func helmTemplate(t *testing.T, chart, example string, args ...string) rig.Command {
	values := inRepo(t, chartDir+"/examples/"+example+".yaml")
	return tool(inRepo(t, "deploy/tool"), append([]string{"helm", "template", "test", chart, "--values", values}, args...)...)
}

func render(t *testing.T, chart, example string, args ...string) manifests {
	t.Helper()
	dir := t.TempDir()
	helmTemplate(t, chart, example, append(args, "--output-dir", dir)...).Run(t)
	files, err := filepath.Glob(dir + "/*/templates/*")
	rig.Check(t, err)
	m := manifests{}
	for _, file := range files {
		for _, text := range strings.Split("\n"+read(t, file), "\n---\n")[1:] {
			o := decode[object](t, text)
			o.text = text
			m[o.Kind] = append(m[o.Kind], o)
		}
	}
	return m
}

func (m manifests) one(t *testing.T, kind string) object {
	t.Helper()
	if len(m[kind]) != 1 {
		t.Fatalf("the chart renders %d of %s, want 1", len(m[kind]), kind)
	}
	return m[kind][0]
}

func (m manifests) wantHeadless(t *testing.T, hostPort string) {
	t.Helper()
	host, _, _ := strings.Cut(hostPort, ":")
	if !slices.ContainsFunc(m["Service"], func(o object) bool { return o.Metadata.Name == host && o.Spec.ClusterIP == "None" }) {
		t.Fatalf("no headless Service is named %s", host)
	}
}

// secrets are files by the name of their Secret.
type secrets map[string]map[string]string

// start does for a pod what the kubelet would, with the real binary for an image.
// It changes three things: paths move below a temporary root, the port to loopback, and the
// name of the peers' Service to the pod's own address and those given.
func (m manifests) start(t *testing.T, p pod, existing secrets, peers ...*rig.Exporter) *rig.Exporter {
	t.Helper()
	container, root, addr := p.Containers[0], t.TempDir(), rig.FreeAddr(t)
	local := strings.NewReplacer("/etc/lag_exporter/", root+"/etc/lag_exporter/", "/var/lib/", root+"/var/lib/",
		fmt.Sprint("=:", container.Ports[0].ContainerPort), "="+addr)

	config := m.one(t, "Secret")
	existing[config.Metadata.Name] = config.StringData
	volumes := map[string]map[string]string{}
	for _, volume := range p.Volumes {
		volumes[volume.Name] = existing[volume.Secret["secretName"]]
	}
	for _, mount := range container.VolumeMounts {
		for name, text := range volumes[mount["name"]] {
			write(t, filepath.Join(root, mount["mountPath"], name), local.Replace(text))
		}
	}

	command := rig.Command{Path: rig.Binary(t)}
	for _, arg := range container.Args {
		if name, ok := strings.CutPrefix(arg, "--peer="); ok {
			m.wantHeadless(t, name)
			arg = "--peer=" + addr
		}
		command.Args = append(command.Args, local.Replace(arg))
	}
	for _, peer := range peers {
		command.Args = append(command.Args, "--peer="+peer.Addr)
	}
	if !strings.Contains(strings.Join(command.Args, " "), addr) {
		t.Fatalf("%v do not listen on the container's port", container.Args)
	}
	e := serve(t, command, addr)
	for _, probe := range []probe{container.Liveness, container.Readiness} {
		if probe.TCPSocket == nil {
			_, err := rig.Get(t, "http://"+addr+probe.HTTPGet["path"])
			rig.Check(t, err)
		}
	}
	return e
}
