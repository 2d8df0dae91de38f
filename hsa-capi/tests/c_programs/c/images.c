/* The image extension. */
#include "support.h"

#include <hsa/hsa_ext_image.h>

#define REFUSED(call, status) EQUAL(call, HSA_EXT_STATUS_ERROR_##status##_UNSUPPORTED)
#define LINEAR HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR
#define RO HSA_ACCESS_PERMISSION_RO
#define WO HSA_ACCESS_PERMISSION_WO
#define RW HSA_ACCESS_PERMISSION_RW

/* The width is that of images.hsail. */
enum { WIDTH = 20, HEIGHT = 3, PITCH = 23 };

static const hsa_ext_image_descriptor_t plane = {
    HSA_EXT_IMAGE_GEOMETRY_2D, WIDTH, HEIGHT, 0, 0,
    {HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8, HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA}};

static const hsa_ext_sampler_descriptor_t to_border = {
    HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED, HSA_EXT_SAMPLER_FILTER_MODE_NEAREST,
    HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER};

static hsa_ext_image_t new_image(hsa_ext_image_descriptor_t shape, void *data, hsa_access_permission_t access) {
    hsa_ext_image_t image;
    OK(hsa_ext_image_create(agents[0], &shape, data, access, &image));
    return image;
}

static hsa_status_t shift(hsa_ext_image_t to, hsa_ext_image_t from) {
    static uint64_t object;
    if (!object)
        object = kernel_of(load(finalize(new_program(module("images.brig")))), agents[0], "&shift");
    hsa_ext_sampler_t sampler;
    OK(hsa_ext_sampler_create(agents[0], &to_border, &sampler));
    hsa_status_t status = run(object, WIDTH * HEIGHT, (uint64_t[4]){to.handle, from.handle, sampler.handle});
    OK(hsa_ext_sampler_destroy(agents[0], sampler));
    return status;
}

SCENARIO(the_tables_have_the_image_functions) {
    bool supported;
    OK(hsa_agent_extension_supported(HSA_EXTENSION_IMAGES, agents[0], 1, 0, &supported));
    TRUE(supported);
    struct { hsa_ext_images_1_00_pfn_t table; uint64_t after; } old = {.after = 7};
    OK(hsa_system_get_extension_table(HSA_EXTENSION_IMAGES, 1, 0, &old.table));
    EQUAL(old.after, 7);
    hsa_ext_images_1_pfn_t table, expected = {
        hsa_ext_image_get_capability, hsa_ext_image_data_get_info, hsa_ext_image_create,
        hsa_ext_image_destroy, hsa_ext_image_copy, hsa_ext_image_import, hsa_ext_image_export,
        hsa_ext_image_clear, hsa_ext_sampler_create, hsa_ext_sampler_destroy,
        hsa_ext_image_get_capability_with_layout, hsa_ext_image_data_get_info_with_layout,
        hsa_ext_image_create_with_layout};
    OK(hsa_system_get_major_extension_table(HSA_EXTENSION_IMAGES, 1, sizeof table, &table));
    EQUAL(memcmp(&table, &expected, sizeof table), 0);
    EQUAL(memcmp(&old.table, &expected, sizeof old.table), 0);
}

SCENARIO(kernels_use_images_in_any_memory) {
    for (int kinds = 0; kinds < 4; kinds++) {
        hsa_ext_image_data_info_t info;
        OK(hsa_ext_image_data_get_info_with_layout(agents[0], &plane, RO, LINEAR, 4 * PITCH, 0, &info));
        EQUAL(info.size, 4 * PITCH * HEIGHT);
        uint32_t *source = kinds % 2 ? malloc(info.size) : allocate(info.size);
        uint32_t *target = kinds / 2 ? malloc(info.size) : allocate(info.size);
        for (int i = 0; i < PITCH * HEIGHT; i++) source[i] = 0x01020304u * (i + kinds + 1);
        hsa_ext_image_t from, to = new_image(plane, target, WO);
        OK(hsa_ext_image_create_with_layout(agents[0], &plane, source, RO, LINEAR, 4 * PITCH, 0, &from));
        OK(shift(to, from));
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) EQUAL(target[y * WIDTH + x], x ? source[y * PITCH + x - 1] : 0);
        OK(hsa_ext_image_destroy(agents[0], from));
        OK(hsa_ext_image_destroy(agents[0], to));
    }
}

SCENARIO(regions_are_imported_cleared_copied_and_exported) {
    hsa_agent_t agent = agents[0];
    hsa_ext_image_format_t format = {HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8, HSA_EXT_IMAGE_CHANNEL_ORDER_R};
    char cells[3 * 2 * 2] = "............", rows[2 * 3] = "......", out[12] = "___________";
    hsa_ext_image_t volume = new_image((hsa_ext_image_descriptor_t){HSA_EXT_IMAGE_GEOMETRY_3D, 3, 2, 2, 0, format}, cells, RW);
    hsa_ext_image_t array = new_image((hsa_ext_image_descriptor_t){HSA_EXT_IMAGE_GEOMETRY_1DA, 2, 0, 0, 3, format}, rows, RW);

    OK(hsa_ext_image_import(agent, "ab-cd--ef-gh", 3, 7, volume, &(hsa_ext_image_region_t){{1, 0, 0}, {2, 2, 2}}));
    OK(hsa_ext_image_clear(agent, volume, (uint32_t[4]){'x'}, &(hsa_ext_image_region_t){{0, 1, 0}, {1, 1, 2}}));
    EQUAL(memcmp(cells, ".abxcd.efxgh", 12), 0);
    OK(hsa_ext_image_copy(agent, volume, &(hsa_dim3_t){0, 0, 1}, array, &(hsa_dim3_t){0, 1, 0}, &(hsa_dim3_t){2, 2, 1}));
    EQUAL(memcmp(rows, "...exg", 6), 0);
    /* The layers of a 1D array are a slice pitch apart, whether they are counted in y or in z. */
    OK(hsa_ext_image_export(agent, array, out, 0, 3, &(hsa_ext_image_region_t){{0, 1, 0}, {2, 2, 1}}));
    OK(hsa_ext_image_export(agent, array, out + 6, 0, 3, &(hsa_ext_image_region_t){{0, 0, 1}, {2, 1, 2}}));
    EQUAL(strcmp(out, ".e_xg_.e_xg"), 0);

    hsa_ext_image_region_t outside = {{2, 0, 0}, {2, 1, 1}}, corner = {{0, 0, 0}, {1, 1, 1}};
    FAILS(hsa_ext_image_export(agent, volume, out, 0, 0, &outside), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_import(agent, NULL, 0, 0, volume, &corner), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_clear(agent, volume, NULL, &corner), INVALID_ARGUMENT);
    hsa_ext_image_t other = new_image(plane, allocate(4 * WIDTH * HEIGHT), RW);
    FAILS(hsa_ext_image_copy(agent, other, &corner.offset, volume, &corner.offset, &corner.range), INVALID_ARGUMENT);
}

SCENARIO(impossible_images_get_their_statuses) {
    hsa_agent_t agent = agents[0];
    hsa_ext_image_data_info_t info;
    hsa_ext_image_descriptor_t shape = plane;
    uint32_t mask, sides[2];
    OK(hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS, sides));
    shape.width = sides[0], shape.height = sides[1];
    OK(hsa_ext_image_data_get_info(agent, &shape, RW, &info));
    shape.height++;
    REFUSED(hsa_ext_image_data_get_info(agent, &shape, RW, &info), IMAGE_SIZE);
    shape.format.channel_order = HSA_EXT_IMAGE_CHANNEL_ORDER_RGB;
    REFUSED(hsa_ext_image_data_get_info(agent, &shape, RW, &info), IMAGE_FORMAT);
    OK(hsa_ext_image_get_capability(agent, shape.geometry, &shape.format, &mask));
    EQUAL(mask, HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED);
    OK(hsa_ext_image_get_capability(agent, plane.geometry, &plane.format, &mask));
    TRUE(mask & HSA_EXT_IMAGE_CAPABILITY_READ_WRITE);
    REFUSED(hsa_ext_image_data_get_info_with_layout(agent, &plane, RW, LINEAR, 4 * WIDTH - 4, 0, &info), IMAGE_PITCH);
    FAILS(hsa_ext_image_data_get_info_with_layout(agent, &plane, RW, HSA_EXT_IMAGE_DATA_LAYOUT_OPAQUE, 0, 0, &info), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_data_get_info(agent, &plane, 0, &info), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_data_get_info((hsa_agent_t){0}, &plane, RW, &info), INVALID_AGENT);

    char *data = allocate(4 * WIDTH * HEIGHT + 2);
    hsa_ext_image_t image = new_image(plane, data, RW);
    OK(hsa_ext_image_destroy(agent, image));
    FAILS(hsa_ext_image_destroy(agent, image), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_create(agent, &plane, NULL, RW, &image), INVALID_ARGUMENT);
    FAILS(hsa_ext_image_create(agent, &plane, data + 2, RW, &image), INVALID_ARGUMENT);
    hsa_status_t status;
    uint32_t images = 0;
    while ((status = hsa_ext_image_create(agent, &plane, data, RW, &image)) == HSA_STATUS_SUCCESS) images++;
    FAILS(status, OUT_OF_RESOURCES);
    EQUAL(images, 65536);

    hsa_ext_sampler_t first, second;
    hsa_ext_sampler_descriptor_t modes = to_border;
    OK(hsa_ext_sampler_create(agent, &modes, &first));
    OK(hsa_ext_sampler_create(agent, &modes, &second));
    OK(hsa_ext_sampler_destroy(agent, first));
    FAILS(hsa_ext_sampler_destroy(agent, first), INVALID_ARGUMENT);
    OK(hsa_ext_sampler_destroy(agent, second));
    modes.address_mode = HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT;
    REFUSED(hsa_ext_sampler_create(agent, &modes, &first), SAMPLER_DESCRIPTOR);
    modes.address_mode = 5;
    FAILS(hsa_ext_sampler_create(agent, &modes, &first), INVALID_ARGUMENT);
}

SCENARIO(a_kernel_fails_on_an_image_that_it_may_not_use) {
    void *source = allocate(4 * WIDTH * HEIGHT), *target = allocate(4 * WIDTH * HEIGHT);
    hsa_ext_image_t from = new_image(plane, source, RO), to = new_image(plane, target, WO);
    hsa_ext_image_t destroyed = new_image(plane, source, RO);
    OK(hsa_ext_image_destroy(agents[0], destroyed));
    FAILS(shift(from, from), EXCEPTION);
    FAILS(shift(to, to), EXCEPTION);
    FAILS(shift(to, destroyed), EXCEPTION);
    FAILS(shift(to, new_image(plane, (void *)4096, RO)), EXCEPTION);
    OK(shift(to, from));
}
