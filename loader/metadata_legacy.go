package loader

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// legacyMetadata is the YAML note of version 2.
type legacyMetadata struct {
	Printf  []string       `yaml:"Printf"`
	Kernels []legacyKernel `yaml:"Kernels"`
}

type legacyKernel struct {
	Name     string      `yaml:"Name"`
	Language string      `yaml:"Language"`
	Args     []legacyArg `yaml:"Args"`
	Attrs    struct {
		RequiredGroupSize []int  `yaml:"ReqdWorkGroupSize"`
		GroupSizeHint     []int  `yaml:"WorkGroupSizeHint"`
		VectorTypeHint    string `yaml:"VecTypeHint"`
	} `yaml:"Attrs"`
	CodeProps struct {
		KernargSize  int  `yaml:"KernargSegmentSize"`
		KernargAlign int  `yaml:"KernargSegmentAlign"`
		MaxGroupSize int  `yaml:"MaxFlatWorkGroupSize"`
		DynamicStack bool `yaml:"IsDynamicCallStack"`
		SGPRs        int  `yaml:"NumSGPRs"`
		VGPRs        int  `yaml:"NumVGPRs"`
		SpilledSGPRs int  `yaml:"NumSpilledSGPRs"`
		SpilledVGPRs int  `yaml:"NumSpilledVGPRs"`
	} `yaml:"CodeProps"`
}

type legacyArg struct {
	Name         string `yaml:"Name"`
	TypeName     string `yaml:"TypeName"`
	Size         int    `yaml:"Size"`
	Align        uint32 `yaml:"Align"`
	Kind         string `yaml:"ValueKind"`
	PointeeAlign int    `yaml:"PointeeAlign"`
	AddressSpace string `yaml:"AddrSpaceQual"`
	Access       string `yaml:"AccQual"`
	Const        bool   `yaml:"IsConst"`
	Restrict     bool   `yaml:"IsRestrict"`
	Volatile     bool   `yaml:"IsVolatile"`
}

func decodeLegacyMetadata(note []byte) (metadata, error) {
	var legacy legacyMetadata
	if err := yaml.Unmarshal(bytes.TrimRight(note, "\x00"), &legacy); err != nil {
		return metadata{}, err
	}
	meta := metadata{Printf: legacy.Printf}
	for _, k := range legacy.Kernels {
		props := k.CodeProps
		meta.Kernels = append(meta.Kernels, kernelMetadata{
			Name: k.Name, Symbol: k.Name, Language: k.Language, Args: layOutLegacyArgs(k.Args),
			RequiredGroupSize: k.Attrs.RequiredGroupSize, GroupSizeHint: k.Attrs.GroupSizeHint,
			VectorTypeHint: k.Attrs.VectorTypeHint,
			KernargSize:    props.KernargSize, KernargAlign: props.KernargAlign,
			MaxGroupSize: props.MaxGroupSize, DynamicStack: props.DynamicStack,
			SGPRs: props.SGPRs, VGPRs: props.VGPRs, SpilledSGPRs: props.SpilledSGPRs, SpilledVGPRs: props.SpilledVGPRs,
		})
	}
	return meta, nil
}

// layOutLegacyArgs works out the offsets, which version 2 leaves to the reader.
func layOutLegacyArgs(legacy []legacyArg) []Arg {
	args := make([]Arg, len(legacy))
	end := 0
	for i, a := range legacy {
		args[i] = Arg{
			Kind: ArgKind(laterName(a.Kind)), Offset: int(alignUp(uint64(end), uint64(a.Align))), Size: a.Size,
			PointeeAlign: a.PointeeAlign, Name: a.Name, TypeName: a.TypeName,
			AddressSpace: laterName(a.AddressSpace), Access: laterName(a.Access),
			Const: a.Const, Restrict: a.Restrict, Volatile: a.Volatile,
		}
		end = args[i].Offset + a.Size
	}
	return args
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

// laterName turns a name such as GlobalBuffer into the one that version 3 uses.
func laterName(name string) string {
	switch name {
	case "Default":
		return ""
	case "HiddenMultiGridSyncArg":
		return string(HiddenMultigridSyncArg)
	}
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}"))
}
