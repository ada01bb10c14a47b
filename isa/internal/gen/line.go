package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/llvmmc"
	"github.com/wavejit/wavejit/isa/internal/table"
)

// line is a disassembled instruction, cut into its parts. The disassembler's complaints, which it
// writes as comments, are replaced by table.Invalid.
type line struct {
	name      string // with its suffix; empty for an invalid instruction
	words     int
	operands  []string
	second    int // the index of the first operand of a dual instruction's second half
	modifiers []modifier
}

type modifier struct{ key, text string }

var (
	commentPattern  = regexp.MustCompile(`/\*.*?\*/`)
	registerPattern = regexp.MustCompile(`^([vsa])(?:(\d+)|\[(\d+):(\d+)\])(\.[lh])?!?$`)
	suffixPattern   = regexp.MustCompile(`(_e32|_e64|_e64_dpp|_dpp|_sdwa| )$`)

	flags = strings.Fields(`clamp high glc slc dlc scc sc0 sc1 nt nv lds tfe gds offen idxen unorm da r128 a16 lwe d16 done compr vm row_en`)

	// Keywords that spell the values of one field.
	fieldOfKeyword = map[string]string{"mul": "omod", "div": "omod", "th": "policy", "scope": "policy"}
	dppKeywords    = strings.Fields(`! quad_perm row_shl row_shr row_ror wave_shl wave_shr wave_rol wave_ror
		row_mirror row_half_mirror row_bcast row_newbcast row_share row_xmask`)
)

// parseLine cuts up a result. With oneOperand, all that follows the mnemonic is that operand.
func parseLine(r llvmmc.Result, oneOperand bool) line {
	name, rest, _ := strings.Cut(r.Text, " ")
	l := line{name: name, words: r.Words}
	if oneOperand {
		l.operands = []string{rest}
		return l
	}
	if strings.HasPrefix(rest, " ") { // some image instructions are printed with two spaces
		l.name += " "
	}
	if strings.Contains(rest, "/*") {
		rest = commentPattern.ReplaceAllString(rest, table.Invalid)
	}
	tokens := split(rest)
	for i := 0; i < len(tokens); i++ {
		token := tokens[i]
		key, isModifier := modifierKey(token)
		switch {
		case token == "::":
			i++
			l.name, l.second = l.name+"::"+tokens[i], len(l.operands)
		case token[0] == '[':
			l.operands = append(l.operands, split(token[1:len(token)-1])...)
		case !isModifier:
			l.operands = append(l.operands, token)
		case l.modifier(key) != "":
			l.modifiers[len(l.modifiers)-1].text += " " + token
		default:
			l.modifiers = append(l.modifiers, modifier{key, token})
		}
	}
	return l
}

// split cuts at the spaces outside brackets, and drops the commas before them.
func split(text string) []string {
	var tokens []string
	depth, start := 0, 0
	for i, c := range text + " " {
		switch {
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ' ' && depth == 0:
			if i > start {
				tokens = append(tokens, strings.TrimSuffix(text[start:i], ","))
			}
			start = i + 1
		}
	}
	return tokens
}

func modifierKey(token string) (string, bool) {
	key, _, hasValue := strings.Cut(token, ":")
	switch {
	case strings.ContainsAny(key, "[("):
		return "", false
	case slices.Contains(dppKeywords, key):
		return "dpp", true
	case fieldOfKeyword[key] != "":
		return fieldOfKeyword[key], true
	default:
		return key, hasValue || slices.Contains(flags, key)
	}
}

func (l line) modifier(key string) string {
	for _, m := range l.modifiers {
		if m.key == key {
			return m.text
		}
	}
	return ""
}

// register is a parsed operand such as v[4:7].
type register struct {
	code, width uint32
	accumulator bool
	half        string
	refused     bool
}

func parseRegister(text string) (register, bool) {
	m := registerPattern.FindStringSubmatch(text)
	if m == nil {
		return register{}, false
	}
	first, _ := strconv.Atoi(m[2] + m[3])
	last, _ := strconv.Atoi(m[2] + m[4])
	r := register{uint32(first), uint32(last - first + 1), m[1] == "a", m[5], strings.HasSuffix(text, table.Invalid)}
	if m[1] != "s" {
		r.code += table.CodeVGPR
	}
	return r, true
}

// find returns the operand that starts with the register of a source code.
func (l line) find(code uint32) (register, bool) {
	for _, text := range l.operands {
		if r, ok := parseRegister(text); ok && r.code == code {
			return r, true
		}
	}
	return register{}, false
}
