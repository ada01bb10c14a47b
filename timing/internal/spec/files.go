package spec

import (
	"path/filepath"
	"slices"
)

// Files lists the files that Load reads for source, up to the first that it would refuse.
func Files(source string) (paths []string) {
	for dir := ""; len(paths) <= maxBases; {
		file, err := open(source, dir)
		if err != nil || slices.Contains(Names, file.Path) {
			break
		}
		paths = append(paths, file.Path)
		values, _ := flatten(file) // Load reports it.
		base, found := values["base"]
		if !found {
			break
		}
		source, dir = base.text, filepath.Dir(file.Path)
	}
	return paths
}
