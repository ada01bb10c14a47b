package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxDemangled keeps a symbol whose substitutions double at each step from filling the memory.
var maxDemangled = demangle.MaxLength(16)

// Demangle returns the C++ spelling of a symbol, or the symbol itself if it has none.
func Demangle(symbol string) string { return demangleWith(symbol) }

func demangleWith(symbol string, options ...demangle.Option) string {
	return demangle.Filter(symbol, append(options, maxDemangled, demangle.LLVMStyle)...)
}

// Names returns the names by which users may mean the kernel, the most exact first: its symbol, its
// C++ signature, and that without parameters, and then without template arguments.
func (k *Kernel) Names() []string {
	return slices.Compact([]string{
		k.Name,
		Demangle(k.Name),
		demangleWith(k.Name, demangle.NoParams),
		demangleWith(k.Name, demangle.NoParams, demangle.NoTemplateParams),
	})
}

// KernelError reports a name that fits no kernel, or more than one.
type KernelError struct {
	Name       string
	Ambiguous  bool
	Candidates []string // the kernels that fit, or all if none does
}

func (e *KernelError) Error() string {
	const shown = 8
	list := strings.Join(e.Candidates[:min(len(e.Candidates), shown)], "; ")
	if len(e.Candidates) > shown {
		list += fmt.Sprintf("; and %d more", len(e.Candidates)-shown)
	}
	switch {
	case e.Ambiguous:
		return fmt.Sprintf("kernel %q is ambiguous: it may be %s", e.Name, list)
	case list == "":
		return fmt.Sprintf("no kernel %q: the code has no kernels", e.Name)
	}
	return fmt.Sprintf("no kernel %q: the code has %s", e.Name, list)
}

// FindKernel finds a kernel by any of its Names, whatever the spaces in them. The error is a
// *KernelError.
func FindKernel(objects []*Object, name string) (*Object, *Kernel, error) {
	for _, o := range objects {
		for _, k := range o.Kernels {
			if k.Name == name || k.Symbol == name {
				return o, k, nil
			}
		}
	}
	var (
		object       *Object
		kernel       *Kernel
		all, fitting []string
	)
	squeezed := strings.ReplaceAll(name, " ", "")
	fits := func(candidate string) bool {
		return strings.ReplaceAll(candidate, " ", "") == squeezed ||
			strings.ReplaceAll(strings.TrimPrefix(candidate, "void "), " ", "") == squeezed
	}
	for _, o := range objects {
		for _, k := range o.Kernels {
			signature := Demangle(k.Name)
			all = append(all, signature)
			// A template may be instantiated in several objects.
			if slices.ContainsFunc(k.Names(), fits) && !slices.Contains(fitting, signature) {
				object, kernel, fitting = o, k, append(fitting, signature)
			}
		}
	}
	switch len(fitting) {
	case 0:
		return nil, nil, &KernelError{Name: name, Candidates: all}
	case 1:
		return object, kernel, nil
	}
	return nil, nil, &KernelError{Name: name, Ambiguous: true, Candidates: fitting}
}

// nameArgTypes takes the types of a C++ kernel's arguments from its symbol, as its metadata has none.
func (k *Kernel) nameArgTypes() {
	tree, _ := demangle.ToAST(k.Name) // Any other name gives no tree.
	typed, ok := tree.(*demangle.Typed)
	if !ok {
		return
	}
	function, ok := typed.Type.(*demangle.FunctionType)
	if !ok {
		return
	}
	var types []demangle.AST
	for _, parameter := range function.Args {
		if pack, ok := parameter.(*demangle.ExprList); ok {
			types = append(types, pack.Exprs...)
		} else {
			types = append(types, parameter)
		}
	}
	if len(types) != len(k.ExplicitArgs()) {
		return
	}
	for i, t := range types {
		if k.Args[i].TypeName == "" {
			k.Args[i].TypeName = demangle.ASTToString(t, maxDemangled, demangle.LLVMStyle)
		}
	}
}
