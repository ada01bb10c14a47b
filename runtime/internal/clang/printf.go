package clang

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"github.com/wavejit/wavejit/runtime/internal/core/printf"
)

var (
	printfUse         = regexp.MustCompile(`printf\s*\(`)
	printfDeclaration = []byte("int printf(__constant") // in clang's own header

	printfCall       = regexp.MustCompile(`(@printf\(ptr addrspace\(4\)[a-z ]* )(@[\w.]+)`)
	stringConstant   = regexp.MustCompile(`(?m)^(@[\w.]+) = .*constant \[(\d+) x i8\] c"([^"]*)"`)
	stringConversion = regexp.MustCompile(`%%|%[-+ #0-9.]*s`)
)

func (j *job) mayPrint() bool {
	if j.expanded != nil {
		return len(printfUse.FindAllIndex(j.expanded, -1)) > bytes.Count(j.expanded, printfDeclaration)
	}
	return j.mentions("printf")
}

// passStringsByAddress gives the printf calls in LLVM IR formats that have printf.StringByAddress for s.
func passStringsByAddress(ir []byte) []byte {
	var added []byte
	renamed := map[string]string{}
	for _, constant := range stringConstant.FindAllSubmatch(ir, -1) {
		name, old := string(constant[1]), constant[3]
		text := stringConversion.ReplaceAllFunc(old, func(conversion []byte) []byte {
			return bytes.Replace(conversion, []byte("s"), []byte(printf.StringByAddress), 1)
		})
		if size, err := strconv.Atoi(string(constant[2])); err == nil && len(text) > len(old) {
			renamed[name] = name + ".format"
			added = fmt.Appendf(added, "%s = private unnamed_addr addrspace(4) constant [%d x i8] c\"%s\"\n",
				renamed[name], size+len(text)-len(old), text)
		}
	}
	return append(printfCall.ReplaceAllFunc(ir, func(call []byte) []byte {
		parts := printfCall.FindSubmatch(call)
		if name, ok := renamed[string(parts[2])]; ok {
			return fmt.Appendf(nil, "%s%s", parts[1], name)
		}
		return call
	}), added...)
}
