package opencl

// status is an error code, or the execution status of an event.
type status int32

const (
	success                   status = 0
	deviceNotFound            status = -1
	compilerNotAvailable      status = -3
	memObjectAllocationFailed status = -4
	outOfResources            status = -5
	outOfHostMemory           status = -6
	profilingInfoNotAvailable status = -7
	memCopyOverlap            status = -8
	imageFormatMismatch       status = -9
	imageFormatNotSupported   status = -10
	buildProgramFailure       status = -11
	mapFailure                status = -12
	misalignedSubBufferOffset status = -13
	errorInWaitList           status = -14
	compileProgramFailure     status = -15
	linkerNotAvailable        status = -16
	linkProgramFailure        status = -17
	kernelArgInfoNotAvailable status = -19
	invalidValue              status = -30
	invalidDeviceType         status = -31
	invalidPlatform           status = -32
	invalidDevice             status = -33
	invalidContext            status = -34
	invalidQueueProperties    status = -35
	invalidCommandQueue       status = -36
	invalidHostPtr            status = -37
	invalidMemObject          status = -38
	invalidImageFormat        status = -39
	invalidImageSize          status = -40
	invalidSampler            status = -41
	invalidBinary             status = -42
	invalidBuildOptions       status = -43
	invalidProgram            status = -44
	invalidProgramExecutable  status = -45
	invalidKernelName         status = -46
	invalidKernel             status = -48
	invalidArgIndex           status = -49
	invalidArgValue           status = -50
	invalidArgSize            status = -51
	invalidKernelArgs         status = -52
	invalidWorkDimension      status = -53
	invalidWorkGroupSize      status = -54
	invalidWorkItemSize       status = -55
	invalidGlobalOffset       status = -56
	invalidEventWaitList      status = -57
	invalidEvent              status = -58
	invalidOperation          status = -59
	invalidBufferSize         status = -61
	invalidGlobalWorkSize     status = -63
	invalidProperty           status = -64
	invalidImageDescriptor    status = -65
	invalidCompilerOptions    status = -66
	invalidLinkerOptions      status = -67
	platformNotFound          status = -1001
)

// The execution statuses. A command that failed has an error code.
const (
	complete status = iota
	running
	submitted
	queued
)
