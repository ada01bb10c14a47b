//go:build linux

package hsa

// status is hsa_status_t.
type status uint32

const (
	success   status = 0
	infoBreak status = 1

	errInvalidPool        status = 40
	errApertureViolation  status = 41
	errIllegalInstruction status = 42
	errMemoryFault        status = 43

	errGeneric           status = 0x1000
	errInvalidArgument   status = 0x1001
	errQueueCreation     status = 0x1002
	errInvalidAllocation status = 0x1003
	errInvalidAgent      status = 0x1004
	errInvalidRegion     status = 0x1005
	errInvalidSignal     status = 0x1006
	errInvalidQueue      status = 0x1007
	errOutOfResources    status = 0x1008
	errInvalidPacket     status = 0x1009
	errResourceFree      status = 0x100A
	errNotInitialized    status = 0x100B
	errIncompatible      status = 0x100D
	errInvalidISA        status = 0x100F
	errInvalidCodeObject status = 0x1010
	errInvalidExecutable status = 0x1011
	errFrozen            status = 0x1012
	errInvalidSymbolName status = 0x1013
	errAlreadyDefined    status = 0x1014
	errUndefined         status = 0x1015
	errException         status = 0x1016
	errInvalidISAName    status = 0x1017
	errInvalidSymbol     status = 0x1019
	errInvalidFile       status = 0x1020
	errInvalidReader     status = 0x1021
	errInvalidCache      status = 0x1022
	errInvalidWavefront  status = 0x1023
	errInvalidGroup      status = 0x1024

	errImageFormat status = 0x3000
	errImageSize   status = 0x3001
	errImagePitch  status = 0x3002
	errSampler     status = 0x3003
)

var statusTexts = map[status]string{
	success:   "HSA_STATUS_SUCCESS: no error",
	infoBreak: "HSA_STATUS_INFO_BREAK: a callback ended the iteration",

	errInvalidPool:        "HSA_STATUS_ERROR_INVALID_MEMORY_POOL: no such memory pool",
	errApertureViolation:  "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: a kernel used an illegal address",
	errIllegalInstruction: "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION: a kernel ran an illegal instruction",
	errMemoryFault:        "HSA_STATUS_ERROR_MEMORY_FAULT: a kernel touched memory that is not mapped",
	44:                    "HSA_STATUS_CU_MASK_REDUCED: some of the compute units are not available",
	45:                    "HSA_STATUS_ERROR_OUT_OF_REGISTERS: a kernel needs more registers than there are",
	46:                    "HSA_STATUS_ERROR_RESOURCE_BUSY: the resource is busy",

	errGeneric:           "HSA_STATUS_ERROR: the call failed",
	errInvalidArgument:   "HSA_STATUS_ERROR_INVALID_ARGUMENT: an argument is not valid",
	errQueueCreation:     "HSA_STATUS_ERROR_INVALID_QUEUE_CREATION: the agent cannot have such a queue",
	errInvalidAllocation: "HSA_STATUS_ERROR_INVALID_ALLOCATION: the pool cannot make such an allocation",
	errInvalidAgent:      "HSA_STATUS_ERROR_INVALID_AGENT: no such agent",
	errInvalidRegion:     "HSA_STATUS_ERROR_INVALID_REGION: no such region",
	errInvalidSignal:     "HSA_STATUS_ERROR_INVALID_SIGNAL: no such signal",
	errInvalidQueue:      "HSA_STATUS_ERROR_INVALID_QUEUE: no such queue",
	errOutOfResources:    "HSA_STATUS_ERROR_OUT_OF_RESOURCES: memory or another resource ran out",
	errInvalidPacket:     "HSA_STATUS_ERROR_INVALID_PACKET_FORMAT: an AQL packet is malformed",
	errResourceFree:      "HSA_STATUS_ERROR_RESOURCE_FREE: a resource could not be released",
	errNotInitialized:    "HSA_STATUS_ERROR_NOT_INITIALIZED: hsa_init has not been called",
	0x100C:               "HSA_STATUS_ERROR_REFCOUNT_OVERFLOW: an object has too many references",
	errIncompatible:      "HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: the arguments do not go together",
	0x100E:               "HSA_STATUS_ERROR_INVALID_INDEX: the index is out of range",
	errInvalidISA:        "HSA_STATUS_ERROR_INVALID_ISA: no such instruction set",
	errInvalidCodeObject: "HSA_STATUS_ERROR_INVALID_CODE_OBJECT: the code object is not valid",
	errInvalidExecutable: "HSA_STATUS_ERROR_INVALID_EXECUTABLE: no such executable",
	errFrozen:            "HSA_STATUS_ERROR_FROZEN_EXECUTABLE: the executable is frozen",
	errInvalidSymbolName: "HSA_STATUS_ERROR_INVALID_SYMBOL_NAME: no symbol has that name",
	errAlreadyDefined:    "HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED: the variable has a definition",
	errUndefined:         "HSA_STATUS_ERROR_VARIABLE_UNDEFINED: a variable has no definition",
	errException:         "HSA_STATUS_ERROR_EXCEPTION: a kernel trapped",
	errInvalidISAName:    "HSA_STATUS_ERROR_INVALID_ISA_NAME: no instruction set has that name",
	0x1018:               "HSA_STATUS_ERROR_INVALID_CODE_SYMBOL: no such symbol of a code object",
	errInvalidSymbol:     "HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL: no such symbol of an executable",
	errInvalidFile:       "HSA_STATUS_ERROR_INVALID_FILE: the file cannot be read",
	errInvalidReader:     "HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER: no such code object reader",
	errInvalidCache:      "HSA_STATUS_ERROR_INVALID_CACHE: no such cache",
	errInvalidWavefront:  "HSA_STATUS_ERROR_INVALID_WAVEFRONT: no such wavefront",
	errInvalidGroup:      "HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP: no such signal group",
	0x1025:               "HSA_STATUS_ERROR_INVALID_RUNTIME_STATE: the runtime is not being configured",
	0x1026:               "HSA_STATUS_ERROR_FATAL: the queue cannot go on",

	errImageFormat: "HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED: the agent has no images of that format",
	errImageSize:   "HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED: the agent has no images of that size",
	errImagePitch:  "HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED: the agent has no images with that pitch",
	errSampler:     "HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED: the agent has no such sampler",
}

func (r *Runtime) statusString(s status, out ptr[uint64]) status {
	text, known := statusTexts[s]
	if !known {
		return errInvalidArgument
	}
	return r.strings.put(text, out)
}
