package hdfs

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

var (
	errStandby = sparkcheckpoint.Faultf(lag.Unavailable, "it is a standby NameNode: if the location names it, give the name service")

	// noisePattern matches the library's preambles, and the addresses of a socket,
	// whose local port would make one lasting fault look like many.
	noisePattern = regexp.MustCompile(`no available namenodes: |(dial|read|write) tcp( \S+)?: `)

	// hungUpPattern matches the ways in which a refusal of the connection shows, depending
	// on whether the client is writing or reading at that moment.
	hungUpPattern = regexp.MustCompile(`unexpected sequence number|broken pipe|connection reset|EOF$`)
)

// dataNodeError is a failure after the NameNode has said where a file lies.
type dataNodeError struct{ error }

type javaException interface {
	error
	hdfs.Error
}

// asFileError translates the exceptions that the library passes on as they are,
// such as those from asking where a file's blocks lie.
func asFileError(err error) error {
	if remote, ok := errors.AsType[javaException](err); ok {
		switch remote.Exception() {
		case "java.io.FileNotFoundException", "org.apache.hadoop.fs.ParentNotDirectoryException":
			return fs.ErrNotExist
		case "org.apache.hadoop.security.AccessControlException":
			return fs.ErrPermission
		}
	}
	return err
}

// isAnswer reports whether an active NameNode has served a request, though perhaps
// with a refusal. Otherwise another NameNode may do better.
func isAnswer(err error) bool {
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) ||
		lag.ReasonOf(err) == lag.Invalid || errors.As(err, new(dataNodeError))
}

func answerFault(err error) error {
	switch {
	case errors.As(err, new(dataNodeError)):
		return sparkcheckpoint.Faultf(lag.Unreachable, "no DataNode serves the file (%.300s): let the exporter reach the DataNodes, by name if need be, with dfs.client.use.datanode.hostname",
			noisePattern.ReplaceAllString(err.Error(), ""))
	case errors.Is(err, fs.ErrNotExist):
		return sparkcheckpoint.Faultf(lag.NotFound, "there is no such file or folder: check the location's path")
	case errors.Is(err, fs.ErrPermission):
		return sparkcheckpoint.Faultf(lag.Denied, "permission denied: give the exporter's user r-x on the checkpoint's folders, r-- on its files and --x on the folders above")
	}
	return err
}

// nameNodeFault explains why a NameNode could not serve. It has to read the
// library's messages, which keep no wrapped error.
func nameNodeFault(err error) error {
	if _, explained := errors.AsType[*lag.Fault](err); explained {
		return err
	}
	if remote, ok := errors.AsType[javaException](err); ok {
		message, _, _ := strings.Cut(remote.Message(), "\n")
		return sparkcheckpoint.Faultf(lag.Unavailable, "%s: %.300s", remote.Exception(), message)
	}
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	message := noisePattern.ReplaceAllString(err.Error(), "")
	switch {
	case strings.Contains(message, "StandbyException"):
		return errStandby
	case strings.Contains(message, errNotRPC.Error()):
		return sparkcheckpoint.Faultf(lag.Unsupported, "%v", errNotRPC)
	case strings.HasPrefix(message, "SASL handshake: "):
		return kerberosFault(message)
	case strings.HasPrefix(message, "lookup "):
		return sparkcheckpoint.Faultf(lag.Unreachable, "cannot look up the host: if it is a name service, set HADOOP_CONF_DIR to the folder with the cluster's hdfs-site.xml")
	case hungUpPattern.MatchString(message):
		return sparkcheckpoint.Faultf(lag.Unreachable, "it closed the connection: if it wants Kerberos, set HADOOP_CONF_DIR to the folder with the cluster's core-site.xml")
	}
	return sparkcheckpoint.Faultf(lag.Unreachable, "%.300s", message)
}

func kerberosFault(cause string) error {
	return sparkcheckpoint.Faultf(lag.Unauthenticated, "log in with Kerberos: %.400s: give a valid keytab and its principal, or run kinit", cause)
}

// configFault gives a reason to an error in Hadoop's files.
func configFault(err error) error {
	if _, explained := errors.AsType[*lag.Fault](err); explained {
		return err
	}
	return sparkcheckpoint.Faultf(lag.Unreachable, "%v", err)
}
