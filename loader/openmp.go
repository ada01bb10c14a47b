package loader

import (
	"bytes"
	"debug/elf"
	"slices"
)

// openMPTargets lists the targets of the code objects that a host file offloads to with OpenMP. GCC keeps
// them among its constants with no table that could be found, so they are known by their headers.
func openMPTargets(data []byte) (ids []TargetID) {
	file, err := openELF(data)
	if err != nil {
		return nil
	}
	section := func(name string) (contents []byte) {
		if s := file.Section(name); s != nil {
			contents, _ = file.contents(s) // a truncated one holds no code that could run
		}
		return contents
	}
	names := section(".dynstr")
	if !bytes.Contains(names, []byte("GOMP_offload_register")) && !bytes.Contains(names, []byte("__tgt_register_lib")) {
		return nil
	}
	for _, rest := range [][]byte{section(".llvm.offloading"), section(".rodata"), section(".data")} {
		for len(rest) > 0 {
			at := bytes.Index(rest, []byte(elf.ELFMAG))
			if at < 0 {
				break
			}
			if id, err := targetOf(rest[at:]); isCodeObject(rest[at:]) && err == nil && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
			rest = rest[at+1:]
		}
	}
	return ids
}
