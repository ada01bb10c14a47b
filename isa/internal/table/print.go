package table

import (
	"fmt"
	"strings"
)

// RoleList is the role of the addresses that an image instruction lists in brackets.
const RoleList = "list"

// Print returns an instruction of this form as LLVM's disassembler writes it.
func (f *Form) Print(w *Words) string {
	first, second, _ := strings.Cut(f.Mnemonic, "::")
	var out strings.Builder
	out.WriteString(first + f.Suffix)
	separator, inList := " ", false
	for _, it := range f.Items {
		text := f.Text(it, w)
		if inList && it.Name != RoleList {
			out.WriteByte(']')
			inList = false
		}
		switch {
		case it.Kind == Second:
			out.WriteString(" :: " + second)
			separator = " "
		case text == "":
		case it.Kind == Modifier:
			out.WriteString(" " + text)
		case it.Name == RoleList && !inList && f.listsSeveral(w):
			out.WriteString(separator + "[" + text)
			inList = true
		default:
			out.WriteString(separator + text)
			if it.Name != "target" {
				separator = ", "
			}
		}
	}
	return out.String()
}

// listsSeveral reports whether there is more than one address, since one alone has no brackets.
func (f *Form) listsSeveral(w *Words) bool {
	count := 0
	for _, it := range f.Items {
		if it.Name == RoleList && f.Text(it, w) != "" {
			count++
		}
	}
	return count > 1
}

// Text returns one item as it is written, or "" if it is left out.
func (f *Form) Text(it *Item, w *Words) string {
	switch it.Kind {
	case Register:
		return f.registerText(it, w)
	case Second:
		return ""
	default:
		return styleNamed(it.Style)(field{it, it.Bits.Get(w), f.Generation})
	}
}

func (f *Form) registerText(it *Item, w *Words) string {
	v, _ := it.Register(w, f.Generation)
	switch {
	case v.Width == 0 && it.Name == RoleList:
		return ""
	case v.Width == 0:
		return "off"
	}
	text, constant := constantText(it.Style, v.Code, w.Word(min(f.Words, MaxWords)))
	if !constant {
		text = f.registerName(it, v, it.Acc.Get(w) != 0)
	}
	neg, abs := it.Neg.Get(w) != 0, it.Abs.Get(w) != 0
	if abs {
		text = "|" + text + "|"
	}
	switch {
	case it.Sext.Get(w) != 0:
		return "sext(" + text + ")"
	case neg && constant && !abs && !strings.HasPrefix(text, "lit("):
		return "neg(" + text + ")"
	case neg:
		return "-" + text
	default:
		return text
	}
}

var (
	pairNames   = [CodeZero]string{102: "flat_scratch", 104: "xnack_mask", CodeVCC: "vcc", 108: "tba", 110: "tma", CodeEXEC: "exec"}
	sourceNames = [...]string{
		CodeShared: "shared_base", "shared_limit", "private_base", "private_limit", "pops_exiting_wave_id",
		CodeVCCZ: "vccz", "execz", "scc", "lds_direct",
	}
)

func (f *Form) registerName(it *Item, v Value, accumulator bool) string {
	switch ttmp := FirstTTMP(f.Generation); {
	case v.Code >= CodeVGPR && accumulator:
		return tuple("a", v.Code-CodeVGPR, v.Width)
	case v.Code >= CodeVGPR && it.Halves != NoHalves:
		if v.High {
			return tuple("v", v.Code-CodeVGPR, 1) + ".h"
		}
		return tuple("v", v.Code-CodeVGPR, 1) + ".l"
	case v.Code >= CodeVGPR:
		return tuple("v", v.Code-CodeVGPR, v.Width)
	case v.Code >= CodeZero:
		return "src_" + sourceNames[v.Code]
	case v.Code < SGPRs(f.Generation):
		return tuple("s", v.Code, v.Width)
	case v.Code >= ttmp && v.Code < 124:
		return tuple("ttmp", v.Code-ttmp, v.Width)
	case v.Code == CodeNull(f.Generation):
		return "null"
	case v.Code&^1 == 124:
		return "m0"
	case v.Width > 1:
		return pairNames[v.Code]
	default:
		return pairNames[v.Code&^1] + [...]string{"_lo", "_hi"}[v.Code&1]
	}
}

func tuple(file string, first, width uint32) string {
	if width == 1 {
		return fmt.Sprintf("%s%d", file, first)
	}
	return fmt.Sprintf("%s[%d:%d]", file, first, first+width-1)
}
