package isa

//go:generate go run golang.org/x/tools/cmd/stringer@v0.38.0 -type=Op

// The scalar and control operations. An Op bears the name of its gfx9 mnemonic, or of the first
// generation that has it. The numbers may change between releases.
const (
	Illegal Op = iota // the zero Op, v_illegal and s_code_end

	SAddU32
	SSubU32
	SAddI32
	SSubI32
	SAddcU32
	SSubbU32
	SMinI32
	SMinU32
	SMaxI32
	SMaxU32
	SCselectB32
	SCselectB64
	SAndB32
	SAndB64
	SOrB32
	SOrB64
	SXorB32
	SXorB64
	SAndn2B32
	SAndn2B64
	SOrn2B32
	SOrn2B64
	SNandB32
	SNandB64
	SNorB32
	SNorB64
	SXnorB32
	SXnorB64
	SLshlB32
	SLshlB64
	SLshrB32
	SLshrB64
	SAshrI32
	SAshrI64
	SBfmB32
	SBfmB64
	SMulI32
	SBfeU32
	SBfeI32
	SBfeU64
	SBfeI64
	SAbsdiffI32
	SMulHiU32
	SMulHiI32
	SLshl1AddU32
	SLshl2AddU32
	SLshl3AddU32
	SLshl4AddU32
	SPackLlB32B16
	SPackLhB32B16
	SPackHhB32B16
	SMovB32
	SMovB64
	SCmovB32
	SCmovB64
	SNotB32
	SNotB64
	SWqmB32
	SWqmB64
	SBrevB32
	SBrevB64
	SBcnt0I32B32
	SBcnt0I32B64
	SBcnt1I32B32
	SBcnt1I32B64
	SFf0I32B32
	SFf0I32B64
	SFf1I32B32
	SFf1I32B64
	SFlbitI32B32
	SFlbitI32B64
	SFlbitI32
	SFlbitI32I64
	SSextI32I8
	SSextI32I16
	SBitset0B32
	SBitset0B64
	SBitset1B32
	SBitset1B64
	SGetpcB64
	SAndSaveexecB64
	SOrSaveexecB64
	SXorSaveexecB64
	SAndn2SaveexecB64
	SOrn2SaveexecB64
	SNandSaveexecB64
	SNorSaveexecB64
	SXnorSaveexecB64
	SAndn1SaveexecB64
	SOrn1SaveexecB64
	SAndn1WrexecB64
	SAndn2WrexecB64
	SQuadmaskB32
	SQuadmaskB64
	SMovrelsB32
	SMovrelsB64
	SMovreldB32
	SMovreldB64
	SAbsI32
	SBitreplicateB64B32
	SCmp
	SBitcmp0B32
	SBitcmp1B32
	SBitcmp0B64
	SBitcmp1B64
	SSetvskip
	SSetGprIdxOn
	SSetGprIdxOff
	SSetGprIdxIdx
	SSetGprIdxMode
	SGetregB32
	SSetregB32

	// RDNA adds these.
	SAndSaveexecB32
	SOrSaveexecB32
	SXorSaveexecB32
	SAndn2SaveexecB32
	SOrn2SaveexecB32
	SNandSaveexecB32
	SNorSaveexecB32
	SXnorSaveexecB32
	SAndn1SaveexecB32
	SOrn1SaveexecB32
	SAndn1WrexecB32
	SAndn2WrexecB32
	SMovrelsd2B32
	SPackHlB32B16
	SAddU64
	SSubU64
	SMulU64
	SAddF32
	SSubF32
	SMulF32
	SFmaF32
	SMinF32
	SMaxF32
	SMinimumF32
	SMaximumF32
	SCeilF32
	SFloorF32
	STruncF32
	SRndneF32
	SAddF16
	SSubF16
	SMulF16
	SFmaF16
	SMinF16
	SMaxF16
	SMinimumF16
	SMaximumF16
	SCeilF16
	SFloorF16
	STruncF16
	SRndneF16
	SCvtF32I32
	SCvtF32U32
	SCvtI32F32
	SCvtU32F32
	SCvtF16F32
	SCvtF32F16
	SCvtPkrtzF16F32

	SBranch
	SCbranchScc0
	SCbranchScc1
	SCbranchVccz
	SCbranchVccnz
	SCbranchExecz
	SCbranchExecnz
	SCbranchCdbg // taken only under a debugger
	SCbranchGFork
	SCbranchIFork
	SCbranchJoin
	SSubvectorLoopBegin
	SSubvectorLoopEnd
	SSetpcB64
	SSwappcB64
	SCallB64
	SRfeB64
	SEndpgm // with its variants

	SNop
	SHint // changes nothing that a kernel can see: prefetches, trace marks, scheduling hints
	SWaitcnt
	SBarrier
	SSleep
	SSetprio
	SSetkill
	SSethalt
	SSendmsg
	SSendmsghalt
	SSendmsgRtn    // Imm is the message, and Dst has one dword or two
	SBarrierSignal // of the barrier in Src[0]; s_barrier_wait is SBarrier
	SBarrierSignalIsfirst
	SGetBarrierState
	SNamedBarrier // s_barrier_init, join and leave
	SAllocVgpr
	STrap

	SMemtime
	SMemrealtime
	SScratchLoad // Mem.Base + 64*Mem.SOffset + Mem.Offset
	SScratchStore
	Load
	Store
	Atomic
	LoadFormat // converts Mem.Components elements
	StoreFormat
	LoadToLDS // from Mem to LDS at M0
	StoreFromLDS
	LoadAddtid // Mem's address, plus four times the lane's index
	StoreAddtid
	LoadTr    // transposes elements of Dst.Type across lanes
	LoadBlock // the registers of Dst that M0 has a bit for
	StoreBlock
	ImageSample     // filters the texels around a point
	ImageGather     // one channel of each of the four texels around a point
	ImageQuery      // the size of a level
	CacheInvalidate // of any cache: an acquire fence
	CacheWriteback  // a release fence, and an acquire fence too

	DsSwizzleB32
	DsPermuteB32
	DsBpermuteB32
	DsBpermuteFiB32
	DsAppend
	DsConsume
	DsReadAddtidB32
	DsWriteAddtidB32
	DsWrapRtnB32
	DsCondxchg32RtnB64
	DsSrc2   // Mem.Atomic, with a datum from a second LDS address
	DsReadTr // transposes elements of Dst.Type across lanes
	DsGwsInit
	DsGwsBarrier
	DsGwsSemaV
	DsGwsSemaBr
	DsGwsSemaP
	DsGwsSemaReleaseAll
	GDS // any use of the global data share

	Export
	Interpolate
	GraphicsImage // depth compares, levels of detail, multisampling, packed texels and ray tracing
)
