package opencl

const dispatchSlots = 149

// dispatchTable is in the order of the ICD specification's cl_icd_dispatch. The slots left out are
// of extensions and later versions, and return CL_INVALID_OPERATION.
var dispatchTable = [dispatchSlots]any{
	0:   getPlatformIDs,
	1:   getPlatformInfo,
	2:   getDeviceIDs,
	3:   getDeviceInfo,
	4:   createContext,
	5:   createContextFromType,
	6:   retain[*clContext],
	7:   release[*clContext],
	8:   getInfo[*clContext],
	9:   createCommandQueue,
	10:  retain[*queue],
	11:  releaseCommandQueue,
	12:  getInfo[*queue],
	13:  setCommandQueueProperty,
	14:  createBuffer,
	15:  createImage2D,
	16:  createImage3D,
	17:  retain[*buffer],
	18:  release[*buffer],
	19:  getSupportedImageFormats,
	20:  getInfo[*buffer],
	21:  getImageInfo,
	22:  createSampler,
	23:  retain[*sampler],
	24:  release[*sampler],
	25:  getInfo[*sampler],
	26:  createProgramWithSource,
	27:  createProgramWithBinary,
	28:  retain[*program],
	29:  release[*program],
	30:  buildProgram,
	31:  func() {}, // clUnloadCompiler: it is another process
	32:  getProgramInfo,
	33:  getProgramBuildInfo,
	34:  createKernel,
	35:  createKernelsInProgram,
	36:  retain[*kernel],
	37:  release[*kernel],
	38:  setKernelArg,
	39:  getInfo[*kernel],
	40:  getKernelWorkGroupInfo,
	41:  waitForEvents,
	42:  getEventInfo,
	43:  retain[*event],
	44:  release[*event],
	45:  getEventProfilingInfo,
	46:  func(*queue) {}, // clFlush: commands start when they are enqueued
	47:  finish,
	48:  enqueueReadBuffer,
	49:  enqueueWriteBuffer,
	50:  enqueueCopyBuffer,
	51:  enqueueReadImage,
	52:  enqueueWriteImage,
	53:  enqueueCopyImage,
	54:  enqueueCopyImageToBuffer,
	55:  enqueueCopyBufferToImage,
	56:  enqueueMapBuffer,
	57:  enqueueMapImage,
	58:  enqueueUnmapMemObject,
	59:  enqueueNDRangeKernel,
	60:  enqueueTask,
	62:  enqueueMarker,
	63:  enqueueWaitForEvents,
	64:  enqueueBarrier,
	66:  unsupportedCreator(4), // clCreateFromGLBuffer
	67:  unsupportedCreator(6), // clCreateFromGLTexture2D
	68:  unsupportedCreator(6), // clCreateFromGLTexture3D
	69:  unsupportedCreator(4), // clCreateFromGLRenderbuffer
	81:  setEventCallback,
	82:  createSubBuffer,
	83:  setMemObjectDestructorCallback,
	84:  createUserEvent,
	85:  setUserEventStatus,
	86:  enqueueReadBufferRect,
	87:  enqueueWriteBufferRect,
	88:  enqueueCopyBufferRect,
	89:  createSubDevices,
	90:  func(*clDevice) {},    // clRetainDeviceEXT
	91:  func(*clDevice) {},    // clReleaseDeviceEXT
	92:  unsupportedCreator(3), // clCreateEventFromGLsyncKHR
	93:  createSubDevices,
	94:  func(*clDevice) {}, // clRetainDevice: a root device has no count
	95:  func(*clDevice) {}, // clReleaseDevice
	96:  createImage,
	97:  createProgramWithBuiltInKernels,
	98:  compileProgram,
	99:  linkProgram,
	100: func(*platform) {}, // clUnloadPlatformCompiler
	101: getKernelArgInfo,
	102: enqueueFillBuffer,
	103: enqueueFillImage,
	104: enqueueMigrateMemObjects,
	105: enqueueMarkerWithWaitList,
	106: enqueueBarrierWithWaitList,
	108: unsupportedCreator(6), // clCreateFromGLTexture
	119: unsupportedCreator(6), // clCreateFromEGLImageKHR
	122: unsupportedCreator(4), // clCreateEventFromEGLSyncKHR
	123: createCommandQueueWithProperties,
	124: unsupportedCreator(6), // clCreatePipe
	133: unsupportedCreator(3), // clCreateSamplerWithProperties
	137: unsupportedCreator(2), // clCloneKernel
	138: unsupportedCreator(4), // clCreateProgramWithIL
	146: unsupportedCreator(6), // clCreateBufferWithProperties
	147: unsupportedCreator(7), // clCreateImageWithProperties
}

// unsupportedCreator stands for a function with that many arguments, the last being errcode_ret.
type unsupportedCreator int

func unsupported() { fail(invalidOperation) }
