// Images and samplers, held to the formulas of the OpenCL 1.2 specification's chapter 8.
#include <math.h>

#include "check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ORIGIN(...) ((size_t[3]){__VA_ARGS__})
#define NEAR(want, got, tolerance) near(want, got, tolerance, __LINE__)
#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static char doing[128];

static void near(double want, double got, double tolerance, int line) {
	if (fabs(want - got) <= tolerance) return;
	fprintf(stderr, "line %d: %s: %.9g, not %.9g\n", line, doing, got, want);
	exit(99);
}

static const char source[] =
	"#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
	"#define I get_global_id(0)\n"
	"#define SAMPLE(name, type, c) kernel void name(read_only type m, sampler_t s, global float4 *p) { p[I] = read_imagef(m, s, p[I].c); }\n"
	"SAMPLE(line, image1d_t, x) SAMPLE(plane, image2d_t, xy) SAMPLE(volume, image3d_t, xyzw)\n"
	"SAMPLE(lines, image1d_array_t, xz) SAMPLE(planes, image2d_array_t, xyzw)\n"
	"kernel void spelt(read_only image2d_t m, sampler_t unused, global float4 *p) {\n"
	"  const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR; p[I] = read_imagef(m, s, p[I].xy); }\n"
	"#define AT (int2)(I % 5, I / 5)\n"
	"#define MOVE(T, s) kernel void load##s(read_only image2d_t m, global T *p) { p[I] = read_image##s(m, AT); }\\\n"
	"  kernel void store##s(write_only image2d_t m, global T *p) { write_image##s(m, AT, p[I]); }\n"
	"MOVE(float4, f) MOVE(int4, i) MOVE(uint4, ui)\n"
	"kernel void row(read_only image1d_buffer_t from, write_only image3d_t to) { write_imageui(to, (int4)(I, 1, 2, 0), read_imageui(from, (int)I) + 1); }\n"
	"kernel void ask(read_only image3d_t a, read_only image2d_array_t b, global int *p) {\n"
	"  vstore4(get_image_dim(a), 0, p); p[4] = get_image_array_size(b);\n"
	"  p[5] = get_image_channel_order(b) == CLK_R; p[6] = get_image_channel_data_type(b) == CLK_UNSIGNED_INT32; }\n";

static cl_kernel kernel_named(const char *name) {
	static cl_program program;
	if (!program) program = build(source, NULL);
	return MAKE(clCreateKernel, program, name);
}

// Runs a kernel whose last argument is an array of items, which it may change.
static void run_on(cl_kernel kernel, int index, void *items, size_t count, size_t size) {
	cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * size, items);
	ARG(kernel, index, buffer);
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, NO_EVENTS));
	OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * size, items, NO_EVENTS));
	OK(clReleaseMemObject(buffer));
}

static const cl_image_format floats = {CL_RGBA, CL_FLOAT}, words = {CL_R, CL_UNSIGNED_INT32};

static cl_mem image_of(const cl_image_format *format, cl_mem_object_type type, const size_t size[3], cl_mem_flags flags, void *texels) {
	return MAKE(clCreateImage, context, flags, format, (&(cl_image_desc){type, size[0], size[1], size[2], size[2]}), texels);
}

// Sampling.

static const struct geometry {
	const char *kernel;
	cl_mem_object_type type;
	int axes;
	size_t size[3];
} geometries[] = {
	{"line", CL_MEM_OBJECT_IMAGE1D, 1, {37, 1, 1}},         {"plane", CL_MEM_OBJECT_IMAGE2D, 2, {19, 11, 1}},
	{"volume", CL_MEM_OBJECT_IMAGE3D, 3, {7, 9, 5}},        {"lines", CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, {13, 1, 4}},
	{"planes", CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, {10, 6, 3}},
};

// Returns -1 for the border.
static int addressed(int at, int size, cl_addressing_mode mode) {
	int period = (at % (2 * size) + 2 * size) % (2 * size);
	switch (mode) {
	case CL_ADDRESS_REPEAT: return period % size;
	case CL_ADDRESS_MIRRORED_REPEAT: return period < size ? period : 2 * size - 1 - period;
	case CL_ADDRESS_CLAMP: return at >= 0 && at < size ? at : -1;
	default: return at < 0 ? 0 : at < size ? at : size - 1;
	}
}

static double filtered(const struct geometry *g, float (*texels)[4], const double at[3], int channel, cl_addressing_mode mode, int linear) {
	double sum = 0;
	for (int corner = 0; corner < 8; corner++) {
		double weight = 1;
		int index = 0;
		for (int axis = 2; axis >= 0; axis--) {
			int far = corner >> axis & 1, blends = linear && axis < g->axes;
			double u = at[axis] - 0.5 * blends, second = blends ? u - floor(u) : 0;
			int place = axis < g->axes ? addressed(floor(u) + far, g->size[axis], mode) : addressed(rint(u), g->size[axis], CL_ADDRESS_CLAMP_TO_EDGE);
			weight *= place < 0 ? 0 : far ? second : 1 - second;
			index = index * g->size[axis] + place;
		}
		if (weight) sum += weight * texels[index][channel];
	}
	return sum;
}

static void check_samples(const struct geometry *g, const char *name, int normalized, cl_addressing_mode mode, int linear) {
	enum { POINTS = 256 };
	float texels[7 * 9 * 5][4], points[POINTS][4];
	double at[POINTS][3];
	for (size_t i = 0; i < 4 * COUNT(texels); i++) texels[i / 4][i % 4] = 1 + drand48();
	for (int i = 0; i < POINTS; i++)
		for (int axis = 0; axis < 3; axis++) {
			// Odd 64ths of a texel have exact weights, and lie clear of every boundary.
			at[i][axis] = (floor((drand48() * 2 - 0.5) * g->size[axis] * 32) * 2 + 1) / 64;
			points[i][axis] = at[i][axis] / (normalized && axis < g->axes ? g->size[axis] : 1);
		}
	cl_mem image = image_of(&floats, g->type, g->size, CL_MEM_COPY_HOST_PTR, texels);
	cl_sampler sampler = MAKE(clCreateSampler, context, normalized, mode, linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
	cl_kernel kernel = kernel_named(name);
	ARG(kernel, 0, image);
	ARG(kernel, 1, sampler);
	run_on(kernel, 2, points, POINTS, sizeof *points);
	snprintf(doing, sizeof doing, "%s, normalized %d, addressing %#x, linear %d", name, normalized, mode, linear);
	for (int i = 0; i < 4 * POINTS; i++) NEAR(filtered(g, texels, at[i / 4], i % 4, mode, linear), points[i / 4][i % 4], 1e-6);
	OK(clReleaseSampler(sampler));
	OK(clReleaseMemObject(image));
}

static void sampling(void) {
	for (const struct geometry *g = geometries; g < geometries + COUNT(geometries); g++)
		for (int linear = 0; linear < 2; linear++)
			for (cl_addressing_mode mode = CL_ADDRESS_CLAMP_TO_EDGE; mode <= CL_ADDRESS_MIRRORED_REPEAT; mode++)
				for (int normalized = mode >= CL_ADDRESS_REPEAT; normalized < 2; normalized++) check_samples(g, g->kernel, normalized, mode, linear);
	check_samples(&geometries[1], "spelt", 0, CL_ADDRESS_CLAMP, 1);
}

// Formats.

static const struct order {
	cl_channel_order name;
	const char *sources; // of red, green, blue and alpha: a component, or a constant
} orders[] = {
	{CL_R, "a001"},    {CL_A, "000a"},    {CL_RG, "ab01"},   {CL_RA, "a00b"},        {CL_RGB, "cba1"},
	{CL_RGBA, "abcd"}, {CL_BGRA, "cbad"}, {CL_ARGB, "bcda"}, {CL_INTENSITY, "aaaa"}, {CL_LUMINANCE, "aaa1"},
};

static const struct type {
	cl_channel_type name;
	char kind; // n and s are normalised, u and i integers, and f floats
	int bits[4];
} types[] = {
	{CL_UNORM_INT8, 'n', {8, 8, 8, 8}},       {CL_UNORM_INT16, 'n', {16, 16, 16, 16}},    {CL_SNORM_INT8, 's', {8, 8, 8, 8}},
	{CL_SNORM_INT16, 's', {16, 16, 16, 16}},  {CL_UNORM_SHORT_565, 'n', {5, 6, 5}},       {CL_UNORM_SHORT_555, 'n', {5, 5, 5}},
	{CL_UNORM_INT_101010, 'n', {10, 10, 10}}, {CL_UNSIGNED_INT8, 'u', {8, 8, 8, 8}},      {CL_UNSIGNED_INT16, 'u', {16, 16, 16, 16}},
	{CL_SIGNED_INT8, 'i', {8, 8, 8, 8}},      {CL_SIGNED_INT16, 'i', {16, 16, 16, 16}},   {CL_SIGNED_INT32, 'i', {32, 32, 32, 32}},
	{CL_HALF_FLOAT, 'f', {16, 16, 16, 16}},   {CL_UNSIGNED_INT32, 'u', {32, 32, 32, 32}}, {CL_FLOAT, 'f', {32, 32, 32, 32}},
};

static double channel_of(const struct type *t, const unsigned char *texel, char source) {
	if (source < 'a') return source - '0';
	int start = 0, size = t->bits[source - 'a'];
	for (int i = 0; i < source - 'a'; i++) start += t->bits[i];
	int64_t value = 0;
	for (int i = 0; i < size; i++) value |= (int64_t)(texel[(start + i) / 8] >> (start + i) % 8 & 1) << i;
	int64_t extended = value - (value >> (size - 1) << size);
	switch (t->kind) {
	case 'n': return value / (ldexp(1, size) - 1);
	case 's': return fmax(-1, extended / (ldexp(1, size - 1) - 1));
	case 'i': return extended;
	case 'u': return value;
	}
	int fraction = size == 16 ? 10 : 23, bias = size == 16 ? 15 : 127, exponent = value >> fraction & (2 * bias + 1);
	return copysign(ldexp((value & ((1 << fraction) - 1)) + ((exponent != 0) << fraction), fmax(exponent, 1) - bias - fraction), extended);
}

// Kernels load random texels and store what they loaded, and a fill stores the last.
static void check_format(const cl_image_format *format, const struct order *o, const struct type *t) {
	enum { TEXELS = 15 };
	const size_t *size = ORIGIN(5, 3, 1);
	unsigned char given[TEXELS * 16], stored[TEXELS * 16];
	for (size_t i = 0; i < sizeof given; i++) given[i] = lrand48() & (t->kind == 'f' ? 0xbf : 0xff); // floats stay finite
	union { float f; int32_t i; uint32_t u; } loaded[TEXELS][4];
	cl_mem from = image_of(format, CL_MEM_OBJECT_IMAGE2D, size, CL_MEM_COPY_HOST_PTR, given), to = image_of(format, CL_MEM_OBJECT_IMAGE2D, size, 0, NULL);
	cl_kernel load = kernel_named(t->kind == 'i' ? "loadi" : t->kind == 'u' ? "loadui" : "loadf");
	cl_kernel store = kernel_named(t->kind == 'i' ? "storei" : t->kind == 'u' ? "storeui" : "storef");
	ARG(load, 0, from);
	ARG(store, 0, to);
	run_on(load, 1, loaded, TEXELS, sizeof *loaded);
	run_on(store, 1, loaded, TEXELS - 1, sizeof *loaded);
	OK(clEnqueueFillImage(queue, to, loaded[TEXELS - 1], ORIGIN(4, 2, 0), ORIGIN(1, 1, 1), NO_EVENTS));
	OK(clEnqueueReadImage(queue, to, CL_TRUE, ORIGIN(0), size, 0, 0, stored, NO_EVENTS));
	size_t bytes = INFO(size_t, clGetImageInfo, to, CL_IMAGE_ELEMENT_SIZE);
	snprintf(doing, sizeof doing, "order %#x, type %#x", o->name, t->name);
	for (int i = 0; i < TEXELS; i++)
		for (int c = 0; c < 4; c++) {
			double want = channel_of(t, given + i * bytes, o->sources[c]);
			NEAR(want, t->kind == 'i' ? (double)loaded[i][c].i : t->kind == 'u' ? (double)loaded[i][c].u : loaded[i][c].f, strchr("ns", t->kind) ? 6e-8 : 0);
			NEAR(want, channel_of(t, stored + i * bytes, o->sources[c]), 0);
		}
	OK(clReleaseMemObject(from));
	OK(clReleaseMemObject(to));
}

static void formats(void) {
	cl_image_format offered[256];
	cl_uint count, checked = 0;
	OK(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, COUNT(offered), offered, &count));
	for (cl_image_format *f = offered; f < offered + count; f++)
		for (const struct order *o = orders; o < orders + COUNT(orders); o++)
			for (const struct type *t = types; t < types + COUNT(types); t++)
				if (f->image_channel_order == o->name && f->image_channel_data_type == t->name) check_format(f, o, t), checked++;
	TRUE(checked == count && count > 11); // the specification asks for that many
}

// The host's commands. Texel (x, y, z) of a counted image holds 10000z + 100y + x.

static cl_mem counted(cl_mem_object_type type, cl_mem_flags flags, cl_uint texels[4][12][24]) {
	for (int i = 0; i < 4 * 12 * 24; i++) texels[i / 288][i / 24 % 12][i % 24] = i / 288 * 10000 + i / 24 % 12 * 100 + i % 24;
	return MAKE(clCreateImage, context, flags, &words, (&(cl_image_desc){type, 21, 10, 4, 4, sizeof **texels, sizeof *texels}), texels);
}

static cl_uint texel_at(cl_mem image, size_t x, size_t y, size_t z) {
	cl_uint value;
	OK(clEnqueueReadImage(queue, image, CL_TRUE, ORIGIN(x, y, z), ORIGIN(1, 1, 1), 0, 0, &value, NO_EVENTS));
	return value;
}

static void copies(void) {
	cl_uint texels[4][12][24], part[2][3][4] = {0};
	cl_mem volume = counted(CL_MEM_OBJECT_IMAGE3D, CL_MEM_COPY_HOST_PTR, texels), lines = counted(CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_COPY_HOST_PTR, texels);
	OK(clEnqueueReadImage(queue, volume, CL_TRUE, ORIGIN(7, 7, 1), ORIGIN(3, 2, 2), sizeof **part, sizeof *part, part, NO_EVENTS));
	TRUE(part[0][0][0] == 10707 && part[1][1][2] == 20809 && part[1][1][3] == 0 && part[0][2][0] == 0);
	OK(clEnqueueWriteImage(queue, lines, CL_FALSE, ORIGIN(1, 2, 0), ORIGIN(3, 2, 1), 0, sizeof *part, part, NO_EVENTS));
	TRUE(texel_at(lines, 3, 3, 0) == 20709 && texel_at(lines, 4, 3, 0) == 30004);
	OK(clEnqueueCopyImage(queue, lines, volume, ORIGIN(5, 1, 0), ORIGIN(0, 7, 3), ORIGIN(9, 3, 1), NO_EVENTS));
	EQUAL(30013, texel_at(volume, 8, 9, 3));

	cl_mem buffer = iota(64);
	OK(clEnqueueCopyImageToBuffer(queue, volume, buffer, ORIGIN(19, 8, 0), ORIGIN(2, 2, 2), 8, NO_EVENTS));
	TRUE(element(buffer, 1) == 1 && element(buffer, 2) == 819 && element(buffer, 9) == 10920 && element(buffer, 10) == 10);
	OK(clEnqueueCopyBufferToImage(queue, buffer, volume, 40, ORIGIN(1, 1, 1), ORIGIN(3, 3, 3), NO_EVENTS));
	EQUAL(36, texel_at(volume, 3, 3, 3));

	cl_kernel ask = kernel_named("ask");
	cl_mem planes = image_of(&words, CL_MEM_OBJECT_IMAGE2D_ARRAY, ORIGIN(2, 2, 9), 0, NULL);
	int answers[7];
	ARG(ask, 0, volume);
	ARG(ask, 1, planes);
	run_on(ask, 2, answers, 1, sizeof answers);
	TRUE(!memcmp(answers, (int[]){21, 10, 4, 0, 9, 1, 1}, sizeof answers));
}

static void mapping(void) {
	for (int own = 0; own < 2; own++) {
		cl_uint texels[4][12][24];
		cl_mem image = counted(CL_MEM_OBJECT_IMAGE2D_ARRAY, own ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR, texels);
		OK(clEnqueueFillImage(queue, image, (cl_uint[4]){7}, ORIGIN(4, 4, 2), ORIGIN(1, 1, 1), NO_EVENTS));
		size_t row, slice;
		char *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, ORIGIN(3, 2, 1), ORIGIN(5, 5, 2), &row, &slice, NO_EVENTS);
		TRUE(!own || (mapped == (char *)&texels[1][2][3] && row == sizeof **texels && slice == sizeof *texels));
		cl_uint *filled = (cl_uint *)(mapped + slice + 2 * row) + 1;
		TRUE(filled[0] == 7 && filled[1]++ == 20405);
		OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
		EQUAL(20406, texel_at(image, 5, 4, 2));
		OK(clReleaseMemObject(image));
	}
}

static void images_of_buffers(void) {
	cl_mem buffer = iota(1024), volume = image_of(&words, CL_MEM_OBJECT_IMAGE3D, ORIGIN(40, 2, 3), CL_MEM_WRITE_ONLY, NULL);
	cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 160}));
	cl_mem row = MAKE(clCreateImage, context, 0, &words, (&(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 40, .buffer = part}), NULL);
	OK(clReleaseMemObject(part));
	cl_kernel kernel = kernel_named("row");
	ARG(kernel, 0, row);
	ARG(kernel, 1, volume);
	launch(queue, kernel, 40, NULL);
	EQUAL(32 + 39 + 1, texel_at(volume, 39, 1, 2));

	cl_mem plane = MAKE(clCreateImage, context, 0, &words, (&(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 5, 3, .image_row_pitch = 1024, .buffer = buffer}), NULL);
	cl_uint colours[15][4] = {[14] = {99}};
	kernel = kernel_named("storeui");
	ARG(kernel, 0, plane);
	run_on(kernel, 1, colours, 15, sizeof *colours);
	TRUE(element(buffer, 516) == 99 && element(buffer, 517) == 517 && texel_at(plane, 4, 2, 0) == 99);
}

static void misuse(void) {
	const size_t *size = ORIGIN(8, 8, 1);
	cl_mem image = image_of(&words, CL_MEM_OBJECT_IMAGE2D, size, CL_MEM_READ_ONLY, NULL), buffer = iota(64);
	cl_uint room[64];
	REFUSE(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &words, (&(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, SIZE_MAX, 1}), NULL);
	REFUSE(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &words, (&(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 65, .buffer = buffer}), NULL);
	REFUSE(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &words, (&(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 8, 8, .num_mip_levels = 2}), NULL);
	REFUSE(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage, context, 0, (&(cl_image_format){CL_Rx, CL_FLOAT}), (&(cl_image_desc){CL_MEM_OBJECT_IMAGE1D, 8}), NULL);
	REFUSE(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, image, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){0, 4}));
	EQUAL(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, CL_TRUE, ORIGIN(SIZE_MAX), ORIGIN(2, 1, 1), 0, 0, room, NO_EVENTS));
	EQUAL(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, CL_TRUE, ORIGIN(0), size, 4, 0, room, NO_EVENTS));
	EQUAL(CL_INVALID_VALUE, clEnqueueCopyImageToBuffer(queue, image, buffer, ORIGIN(0), size, 4, NO_EVENTS));
	EQUAL(CL_INVALID_MEM_OBJECT, clEnqueueReadImage(queue, buffer, CL_TRUE, ORIGIN(0), size, 0, 0, room, NO_EVENTS));
	EQUAL(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, room, NO_EVENTS));
	EQUAL(CL_MEM_COPY_OVERLAP, clEnqueueCopyImage(queue, image, image, ORIGIN(0), ORIGIN(1, 1), ORIGIN(2, 2, 1), NO_EVENTS));
	EQUAL(CL_IMAGE_FORMAT_MISMATCH, clEnqueueCopyImage(queue, image, image_of(&floats, CL_MEM_OBJECT_IMAGE2D, size, 0, NULL), ORIGIN(0), ORIGIN(0), size, NO_EVENTS));
	EQUAL(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel_named("storeui"), 0, sizeof image, &image));
	EQUAL(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel_named("volume"), 0, sizeof image, &image));
	EQUAL(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel_named("plane"), 0, sizeof buffer, &buffer));
	EQUAL(CL_INVALID_SAMPLER, clSetKernelArg(kernel_named("plane"), 1, sizeof image, &image));
	EQUAL(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel_named("plane"), 2, sizeof image, &image));
}

// A kernel's macros say what the device's queries do, in every version of the language.
static void macros(void) {
	const char *names[] = {"cl_khr_fp16", "cl_khr_fp64", "cl_amd_media_ops", "cl_khr_3d_image_writes", "cl_khr_image2d_from_buffer",
		"cl_khr_mipmap_image", "cl_khr_subgroups", "cl_khr_depth_images", "cl_clang_storage_class_specifiers", "__IMAGE_SUPPORT__"};
	char listed[2048], text[2048] = "";
	snprintf(listed, sizeof listed, "%.2000s %s", TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS),
		INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT) ? "__IMAGE_SUPPORT__" : "");
	for (size_t i = 0; i < COUNT(names); i++)
		sprintf(text + strlen(text), "#if defined(%s) != %d\n#error %s\n#endif\n", names[i], !!strstr(listed, names[i]), names[i]);
	strcat(text, "kernel void k(global uint *p) { *p = amd_bitalign(*p, p[1], 4u); printf(\"%u\", *p);\n#if __OPENCL_C_VERSION__ >= 200\n p[1] = get_sub_group_id();\n#endif\n}");
	build(text, NULL);
	build(text, "-cl-std=CL2.0");
	build(text, "-cl-std=CL3.0");
}

static void all(void) { sampling(), formats(), copies(), mapping(), images_of_buffers(), misuse(); }

const struct test_case cases[] = {CASE(all), CASE(sampling), CASE(macros), {0}};
