package burrowtemplate

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"text/template/parse"
)

// The names under which a template calls [escaper.value] and [escaper.operand].
const (
	escapeValue   = "_escape"
	escapeOperand = "_escapeOperand"
)

// addEscapers adds an escaper to every action that prints.
func addEscapers(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch n := node.(type) {
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 { // an assignment prints nothing
				addEscaper(n.Pipe)
			}
		case *parse.IfNode:
			branch = n.BranchNode
		case *parse.RangeNode:
			branch = n.BranchNode
		case *parse.WithNode:
			branch = n.BranchNode
		}
		addEscapers(branch.List)
		addEscapers(branch.ElseList)
	}
}

// addEscaper turns {{.Group}} into {{.Group | _escape}}. String constants are the
// template's own text, so a final print, println or printf has its other operands
// escaped instead: {{println "id:" (_escape .Group)}}.
func addEscaper(pipe *parse.PipeNode) {
	call := func(name string, args ...parse.Node) *parse.CommandNode {
		return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos,
			Args: append([]parse.Node{parse.NewIdentifier(name).SetPos(pipe.Pos)}, args...)}
	}
	last := len(pipe.Cmds) - 1
	function, operands := pipe.Cmds[last].Args[0], pipe.Cmds[last].Args[1:]
	name := escapeValue
	switch {
	case isConstant(function):
		return
	case function.String() == "printf" && len(operands) > 0 && isConstant(operands[0]):
		name = escapeOperand
	case function.String() != "print" && function.String() != "println":
		pipe.Cmds = append(pipe.Cmds, call(name))
		return
	}
	for i, operand := range operands {
		if !isConstant(operand) {
			operands[i] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: pipe.Pos, Cmds: []*parse.CommandNode{call(name, operand)}}
		}
	}
	if last > 0 {
		pipe.Cmds = slices.Insert(pipe.Cmds, last, call(name)) // for the operand that is piped in
	}
}

func isConstant(node parse.Node) bool { return node.Type() == parse.NodeString }

// These types mark text that must not be escaped: an extra in any syntax, and
// the result of an encoding function in the syntax that it encodes for.
type (
	extra      string
	jsonText   string
	urlText    string
	markupText string
)

// escaper escapes the values that one execution of a template prints.
type escaper struct {
	syntax Syntax
	escape func(string) string
}

// isSafe reports whether v can be printed as it is.
func (e escaper) isSafe(v any) bool {
	switch v.(type) {
	case extra:
		return true
	case jsonText:
		return e.syntax == JSON
	case urlText:
		return e.syntax == URL
	case markupText:
		return e.syntax == Markup
	}
	value := reflect.ValueOf(v)
	return value.CanInt() || value.CanUint() || value.CanFloat() || value.Kind() == reflect.Bool
}

// value escapes what text/template would have printed for v.
func (e escaper) value(v any) any {
	if e.isSafe(v) {
		return v
	}
	return e.escape(sprint(v))
}

// operand returns a value that printf formats first and escapes afterwards, so
// that a precision such as %.20s cannot cut an escape sequence in two.
func (e escaper) operand(v any) any {
	if e.isSafe(v) {
		return v
	}
	return formatter(func(out fmt.State, verb rune) {
		quote := ""
		if verb == 'q' { // Go's own escapes are not those of the syntax
			verb, quote = 's', `"`
		}
		_, _ = io.WriteString(out, quote+e.escape(fmt.Sprintf(fmt.FormatString(out, verb), v))+quote)
	})
}

type formatter func(fmt.State, rune)

func (f formatter) Format(out fmt.State, verb rune) { f(out, verb) }

// sprint prints values as text/template does, which follows pointers.
func sprint(values ...any) string {
	for i, v := range values {
		_, isStringer := v.(fmt.Stringer)
		if target := reflect.Indirect(reflect.ValueOf(v)); v == nil {
			values[i] = "<no value>"
		} else if target.IsValid() && !isStringer {
			values[i] = target.Interface()
		}
	}
	return fmt.Sprint(values...)
}
