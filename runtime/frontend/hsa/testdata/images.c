// The parts of HSA's image extension that HIP does not call.

#include <hsa/hsa.h>
#include <hsa/hsa_ext_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("FAILED line %d\n", __LINE__), exit(1)))
#define OK(call) CHECK((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t gpu;
static hsa_ext_images_1_pfn_t images;

static hsa_status_t keep_last(hsa_agent_t agent, void *unused) { return gpu = agent, HSA_STATUS_SUCCESS; }

int main(void) {
  OK(hsa_init());
  OK(hsa_iterate_agents(keep_last, NULL));
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_IMAGES, 1, sizeof images, &images));

  hsa_ext_image_descriptor_t shape = {HSA_EXT_IMAGE_GEOMETRY_2D, 20, 10, 0, 0, {HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8, HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA}};
  uint32_t capability;
  OK(images.hsa_ext_image_get_capability(gpu, shape.geometry, &shape.format, &capability));
  CHECK(capability & HSA_EXT_IMAGE_CAPABILITY_READ_WRITE);

  hsa_ext_image_data_info_t needs;
  hsa_ext_image_t opaque, linear;
  const hsa_access_permission_t any = HSA_ACCESS_PERMISSION_RW;
  OK(images.hsa_ext_image_data_get_info(gpu, &shape, any, &needs));
  OK(images.hsa_ext_image_create(gpu, &shape, aligned_alloc(needs.alignment, needs.size), any, &opaque));
  static _Alignas(256) uint32_t rows[10][64];
  OK(images.hsa_ext_image_create_with_layout(gpu, &shape, rows, any, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, sizeof *rows, 0, &linear));

  uint32_t given[2][3] = {{1, 2, 3}, {4, 5, 6}}, taken[2][2];
  OK(images.hsa_ext_image_clear(gpu, opaque, (float[]){1, 0.2f, 0, 2}, &(hsa_ext_image_region_t){{0, 0, 0}, {20, 10, 1}}));
  OK(images.hsa_ext_image_import(gpu, given, 0, 0, opaque, &(hsa_ext_image_region_t){{7, 7, 0}, {3, 2, 1}}));
  OK(images.hsa_ext_image_copy(gpu, opaque, &(hsa_dim3_t){6, 7, 0}, linear, &(hsa_dim3_t){1, 2, 0}, &(hsa_dim3_t){4, 2, 1}));
  CHECK(rows[2][0] == 0 && rows[2][1] == 0xffff3300 && rows[2][2] == 1 && rows[3][4] == 6);
  OK(images.hsa_ext_image_export(gpu, opaque, taken, 0, 0, &(hsa_ext_image_region_t){{8, 7, 0}, {2, 2, 1}}));
  CHECK(!memcmp(taken, (uint32_t[]){2, 3, 5, 6}, sizeof taken));

  CHECK(images.hsa_ext_image_export(gpu, opaque, taken, 0, 0, &(hsa_ext_image_region_t){{19, 0, 0}, {2, 1, 1}}) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  OK(images.hsa_ext_image_destroy(gpu, opaque));
  CHECK(images.hsa_ext_image_destroy(gpu, opaque) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
  shape.width = 1 << 20;
  CHECK((int)images.hsa_ext_image_data_get_info(gpu, &shape, any, &needs) == HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED);
}
