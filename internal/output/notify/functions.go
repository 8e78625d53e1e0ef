package notify

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"lag_exporter/internal/compat/burrow"
)

// functions returns Burrow's template functions, and those of Go's that must
// know about stand-ins, for a template that writes out.
func functions(out syntax) template.FuncMap {
	// What is escaped for the template's own syntax is final. Anything else is
	// still to be escaped for it.
	escaped := func(in syntax, text string) string {
		if in == out {
			return trusted(text)
		}
		return mask(text)
	}
	plain := func(args []any) string { return unmask(fmt.Sprint(args...)) }
	return template.FuncMap{
		"jsonencoder": func(v any) (string, error) {
			encoded, err := json.Marshal(v)
			return escaped(inJSON, restore(string(encoded), inJSON.escape)), err
		},
		"topicsbystatus":  topicsByStatus,
		"partitioncounts": partitionCounts,
		"maxlag":          maxLag,
		"formattimestamp": func(ms int64, layout string) string { return time.UnixMilli(ms).Format(layout) },
		"add":             func(a, b int) int { return a + b },
		"minus":           func(a, b int) int { return a - b },
		"multiply":        func(a, b int) int { return a * b },
		"divide":          func(a, b int) int { return a / b }, // the template turns a panic into an error

		"slack": func(args ...any) string { return mask(slackText.Replace(oneLine(plain(args)))) },
		"html":  func(args ...any) string { return escaped(inMarkup, html.EscapeString(oneLine(plain(args)))) },
		"urlquery": func(args ...any) string {
			text := mask(url.QueryEscape(plain(args)))
			if out == inURL {
				// The rest stays masked, so that it is still refused in a host name.
				return strings.NewReplacer(mask("%"), "%", mask("+"), "+").Replace(text)
			}
			return text
		},
		"slice":    slice,
		unmaskName: unmaskValue,
	}
}

func topicsByStatus(partitions []*burrow.PartitionStatus) map[string][]string {
	topics := map[string][]string{}
	for _, p := range partitions {
		topics[p.Status.String()] = append(topics[p.Status.String()], p.Topic)
	}
	for status := range topics {
		topics[status] = slices.Compact(topics[status]) // partitions come topic by topic
	}
	return topics
}

func partitionCounts(partitions []*burrow.PartitionStatus) map[string]int {
	counts := map[string]int{"warn": 0, "stop": 0, "stall": 0, "rewind": 0, "unknown": 0}
	for _, p := range partitions {
		if p.Status != burrow.OK {
			counts[strings.ToLower(p.Status.String())]++
		}
	}
	return counts
}

func maxLag(p *burrow.PartitionStatus) uint64 {
	if p == nil {
		return 0
	}
	return p.CurrentLag
}

// slice is Go's, but counts the bytes behind stand-ins.
func slice(v reflect.Value, from int, to ...int) reflect.Value {
	if v.Kind() == reflect.String && standIns.MatchString(v.String()) {
		text := unmask(v.String())
		return reflect.ValueOf(mask(text[from:append(to, len(text))[0]]))
	}
	return v.Slice(from, append(to, v.Len())[0])
}

const unmaskName = "_unmask"

func unmaskValue(v any) any {
	if text, ok := v.(string); ok {
		return unmask(text)
	}
	return v
}

// inspectors are Go's functions that look at text and return none of it.
var inspectors = []string{"eq", "ne", "lt", "le", "gt", "ge", "len", "index"}

// revealToInspectors rewrites a template so that inspectors get the real text:
// (eq .Group "a") becomes (eq (_unmask .Group) "a").
func revealToInspectors(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			revealAll(n.Nodes...)
		}
	case *parse.IfNode:
		revealAll(n.Pipe, n.List, n.ElseList)
	case *parse.RangeNode:
		revealAll(n.Pipe, n.List, n.ElseList)
	case *parse.WithNode:
		revealAll(n.Pipe, n.List, n.ElseList)
	case *parse.ActionNode:
		revealAll(n.Pipe)
	case *parse.TemplateNode:
		revealAll(n.Pipe)
	case *parse.ChainNode:
		revealAll(n.Node)
	case *parse.PipeNode:
		if n != nil {
			revealInPipe(n)
		}
	}
}

func revealAll(nodes ...parse.Node) {
	for _, n := range nodes {
		revealToInspectors(n)
	}
}

func revealInPipe(pipe *parse.PipeNode) {
	unmasking := func(args ...parse.Node) *parse.CommandNode {
		return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos,
			Args: append([]parse.Node{parse.NewIdentifier(unmaskName).SetPos(pipe.Pos)}, args...)}
	}
	var commands []*parse.CommandNode
	for i, command := range pipe.Cmds {
		revealAll(command.Args...)
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok && slices.Contains(inspectors, name.Ident) {
			for j, arg := range command.Args[1:] {
				command.Args[j+1] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: pipe.Pos, Cmds: []*parse.CommandNode{unmasking(arg)}}
			}
			if i > 0 {
				commands = append(commands, unmasking()) // the piped argument
			}
		}
		commands = append(commands, command)
	}
	pipe.Cmds = commands
}
