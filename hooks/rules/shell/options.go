package shell

import "strings"

// Options describes a program's options, in the manner of getopt.
type Options struct {
	// Short lists letters. One followed by ":" takes a value, and one followed
	// by "?" takes a value only if it is attached.
	Short string
	// Long lists names, separated by spaces. One followed by "=" takes a value;
	// any may have a value attached with "=".
	Long string
	// Open accepts unlisted options, as taking no separate value.
	Open bool
	// Leading means that options end at the first operand.
	Leading bool
}

// Option is one option as given. Name keeps its dashes.
type Option struct {
	Name  string
	Value Word
}

// Parse separates options from operands. It fails on an option it does not
// know, since that could take the next word as its value.
func (o Options) Parse(args []Word) (options []Option, operands []Word, ok bool) {
	for len(args) > 0 {
		word := args[0]
		if len(word.Text) < 2 || word.Text[0] != '-' {
			if o.Leading {
				return options, args, true
			}
			operands, args = append(operands, word), args[1:]
			continue
		}
		args = args[1:]
		if word.Text == "--" {
			return options, append(operands, args...), true
		}
		read := o.short
		if word.Text[1] == '-' {
			read = o.long
		}
		given, wantsValue := read(word)
		if given == nil || wantsValue && len(args) == 0 {
			return nil, nil, false
		}
		if wantsValue {
			given[len(given)-1].Value, args = args[0], args[1:]
		}
		options = append(options, given...)
	}
	return options, operands, true
}

func (o Options) long(word Word) (given []Option, wantsValue bool) {
	name, value, attached := strings.Cut(word.Text, "=")
	valued := Among(name[2:]+"=", o.Long)
	if !valued && !o.Open && !Among(name[2:], o.Long) || word.Kind != Literal && (!attached || strings.ContainsAny(name, "*?["+Unknown)) {
		return nil, false
	}
	return []Option{{name, literal(value)}}, valued && !attached
}

func (o Options) short(word Word) (given []Option, wantsValue bool) {
	if word.Kind != Literal {
		return nil, false
	}
	for i := 1; i < len(word.Text); i++ {
		at := strings.IndexByte(o.Short, word.Text[i])
		if at < 0 && !o.Open || word.Text[i] == ':' || word.Text[i] == '?' {
			return nil, false
		}
		given = append(given, Option{Name: "-" + word.Text[i:i+1]})
		if at >= 0 && at+1 < len(o.Short) && (o.Short[at+1] == ':' || o.Short[at+1] == '?') {
			given[len(given)-1].Value = literal(word.Text[i+1:])
			return given, o.Short[at+1] == ':' && i+1 == len(word.Text)
		}
	}
	return given, false
}

// Has reports whether any of the space-separated names was given.
func Has(options []Option, names string) bool {
	for _, option := range options {
		if Among(option.Name, names) {
			return true
		}
	}
	return false
}
