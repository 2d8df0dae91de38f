/* HSA's image extension. */
#ifndef NYUZI_HSA_EXT_IMAGE_H
#define NYUZI_HSA_EXT_IMAGE_H

#include "hsa.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED = 0x3000,
    HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED = 0x3001,
    HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED = 0x3002,
    HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED = 0x3003
};

/* More attributes for hsa_agent_get_info. All sizes are 0. */
enum {
    HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS = 0x3000, /* uint32_t */
    HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS = 0x3001, /* uint32_t */
    HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS = 0x3002, /* uint32_t */
    HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS = 0x3003, /* uint32_t[2] */
    HSA_EXT_AGENT_INFO_IMAGE_2DA_MAX_ELEMENTS = 0x3004, /* uint32_t[2] */
    HSA_EXT_AGENT_INFO_IMAGE_2DDEPTH_MAX_ELEMENTS = 0x3005, /* uint32_t[2] */
    HSA_EXT_AGENT_INFO_IMAGE_2DADEPTH_MAX_ELEMENTS = 0x3006, /* uint32_t[2] */
    HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS = 0x3007, /* uint32_t[3] */
    HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS = 0x3008, /* uint32_t */
    HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES = 0x3009, /* uint32_t */
    HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES = 0x300a, /* uint32_t */
    HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS = 0x300b, /* uint32_t */
    HSA_EXT_AGENT_INFO_IMAGE_LINEAR_ROW_PITCH_ALIGNMENT = 0x300c /* size_t */
};

typedef struct hsa_ext_image_s { uint64_t handle; } hsa_ext_image_t;
typedef struct hsa_ext_sampler_s { uint64_t handle; } hsa_ext_sampler_t;

typedef enum {
    HSA_EXT_IMAGE_GEOMETRY_1D = 0,
    HSA_EXT_IMAGE_GEOMETRY_2D = 1,
    HSA_EXT_IMAGE_GEOMETRY_3D = 2,
    HSA_EXT_IMAGE_GEOMETRY_1DA = 3,
    HSA_EXT_IMAGE_GEOMETRY_2DA = 4,
    HSA_EXT_IMAGE_GEOMETRY_1DB = 5,
    HSA_EXT_IMAGE_GEOMETRY_2DDEPTH = 6,
    HSA_EXT_IMAGE_GEOMETRY_2DADEPTH = 7
} hsa_ext_image_geometry_t;

typedef enum {
    HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8 = 0,
    HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16 = 1,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8 = 2,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16 = 3,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT24 = 4,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555 = 5,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565 = 6,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_101010 = 7,
    HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8 = 8,
    HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16 = 9,
    HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32 = 10,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 = 11,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 = 12,
    HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 = 13,
    HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT = 14,
    HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT = 15
} hsa_ext_image_channel_type_t;

typedef enum {
    HSA_EXT_IMAGE_CHANNEL_ORDER_A = 0,
    HSA_EXT_IMAGE_CHANNEL_ORDER_R = 1,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RX = 2,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RG = 3,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RGX = 4,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RA = 5,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RGB = 6,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RGBX = 7,
    HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA = 8,
    HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA = 9,
    HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB = 10,
    HSA_EXT_IMAGE_CHANNEL_ORDER_ABGR = 11,
    HSA_EXT_IMAGE_CHANNEL_ORDER_SRGB = 12,
    HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBX = 13,
    HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA = 14,
    HSA_EXT_IMAGE_CHANNEL_ORDER_SBGRA = 15,
    HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY = 16,
    HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE = 17,
    HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH = 18,
    HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH_STENCIL = 19
} hsa_ext_image_channel_order_t;

typedef enum {
    HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED = 0,
    HSA_EXT_IMAGE_CAPABILITY_READ_ONLY = 1,
    HSA_EXT_IMAGE_CAPABILITY_WRITE_ONLY = 2,
    HSA_EXT_IMAGE_CAPABILITY_READ_WRITE = 4,
    HSA_EXT_IMAGE_CAPABILITY_READ_MODIFY_WRITE = 8,
    HSA_EXT_IMAGE_CAPABILITY_ACCESS_INVARIANT_DATA_LAYOUT = 16
} hsa_ext_image_capability_t;

typedef enum {
    HSA_EXT_IMAGE_DATA_LAYOUT_OPAQUE = 0,
    HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR = 1
} hsa_ext_image_data_layout_t;

typedef enum {
    HSA_EXT_SAMPLER_ADDRESSING_MODE_UNDEFINED = 0,
    HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE = 1,
    HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER = 2,
    HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT = 3,
    HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT = 4
} hsa_ext_sampler_addressing_mode_t;

typedef enum {
    HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED = 0,
    HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED = 1
} hsa_ext_sampler_coordinate_mode_t;

typedef enum {
    HSA_EXT_SAMPLER_FILTER_MODE_NEAREST = 0,
    HSA_EXT_SAMPLER_FILTER_MODE_LINEAR = 1
} hsa_ext_sampler_filter_mode_t;

typedef struct hsa_ext_image_format_s {
    hsa_ext_image_channel_type_t channel_type;
    hsa_ext_image_channel_order_t channel_order;
} hsa_ext_image_format_t;

typedef struct hsa_ext_image_descriptor_s {
    hsa_ext_image_geometry_t geometry;
    size_t width;
    size_t height;
    size_t depth;
    size_t array_size;
    hsa_ext_image_format_t format;
} hsa_ext_image_descriptor_t;

typedef struct hsa_ext_image_data_info_s {
    size_t size;
    size_t alignment;
} hsa_ext_image_data_info_t;

typedef struct hsa_ext_image_region_s {
    hsa_dim3_t offset;
    hsa_dim3_t range;
} hsa_ext_image_region_t;

typedef struct hsa_ext_sampler_descriptor_s {
    hsa_ext_sampler_coordinate_mode_t coordinate_mode;
    hsa_ext_sampler_filter_mode_t filter_mode;
    hsa_ext_sampler_addressing_mode_t address_mode;
} hsa_ext_sampler_descriptor_t;

hsa_status_t hsa_ext_image_get_capability(
    hsa_agent_t agent, hsa_ext_image_geometry_t geometry, const hsa_ext_image_format_t *format,
    uint32_t *capabilities);
hsa_status_t hsa_ext_image_data_get_info(
    hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, hsa_access_permission_t access,
    hsa_ext_image_data_info_t *info);
hsa_status_t hsa_ext_image_create(
    hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, const void *data,
    hsa_access_permission_t access, hsa_ext_image_t *image);
hsa_status_t hsa_ext_image_destroy(hsa_agent_t agent, hsa_ext_image_t image);
hsa_status_t hsa_ext_image_copy(
    hsa_agent_t agent, hsa_ext_image_t from, const hsa_dim3_t *from_offset, hsa_ext_image_t to,
    const hsa_dim3_t *to_offset, const hsa_dim3_t *range);
hsa_status_t hsa_ext_image_import(
    hsa_agent_t agent, const void *from, size_t row_pitch, size_t slice_pitch, hsa_ext_image_t to,
    const hsa_ext_image_region_t *region);
hsa_status_t hsa_ext_image_export(
    hsa_agent_t agent, hsa_ext_image_t from, void *to, size_t row_pitch, size_t slice_pitch,
    const hsa_ext_image_region_t *region);
hsa_status_t hsa_ext_image_clear(
    hsa_agent_t agent, hsa_ext_image_t image, const void *value,
    const hsa_ext_image_region_t *region);
hsa_status_t hsa_ext_sampler_create(
    hsa_agent_t agent, const hsa_ext_sampler_descriptor_t *modes, hsa_ext_sampler_t *sampler);
hsa_status_t hsa_ext_sampler_destroy(hsa_agent_t agent, hsa_ext_sampler_t sampler);

hsa_status_t hsa_ext_image_get_capability_with_layout(
    hsa_agent_t agent, hsa_ext_image_geometry_t geometry, const hsa_ext_image_format_t *format,
    hsa_ext_image_data_layout_t layout, uint32_t *capabilities);
hsa_status_t hsa_ext_image_data_get_info_with_layout(
    hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, hsa_access_permission_t access,
    hsa_ext_image_data_layout_t layout, size_t row_pitch, size_t slice_pitch,
    hsa_ext_image_data_info_t *info);
hsa_status_t hsa_ext_image_create_with_layout(
    hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, const void *data,
    hsa_access_permission_t access, hsa_ext_image_data_layout_t layout, size_t row_pitch,
    size_t slice_pitch, hsa_ext_image_t *image);

#define hsa_ext_images_1_00
typedef struct hsa_ext_images_1_00_pfn_s {
    hsa_status_t (*hsa_ext_image_get_capability)(
        hsa_agent_t agent, hsa_ext_image_geometry_t geometry, const hsa_ext_image_format_t *format,
        uint32_t *capabilities);
    hsa_status_t (*hsa_ext_image_data_get_info)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, hsa_access_permission_t access,
        hsa_ext_image_data_info_t *info);
    hsa_status_t (*hsa_ext_image_create)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, const void *data,
        hsa_access_permission_t access, hsa_ext_image_t *image);
    hsa_status_t (*hsa_ext_image_destroy)(hsa_agent_t agent, hsa_ext_image_t image);
    hsa_status_t (*hsa_ext_image_copy)(
        hsa_agent_t agent, hsa_ext_image_t from, const hsa_dim3_t *from_offset, hsa_ext_image_t to,
        const hsa_dim3_t *to_offset, const hsa_dim3_t *range);
    hsa_status_t (*hsa_ext_image_import)(
        hsa_agent_t agent, const void *from, size_t row_pitch, size_t slice_pitch,
        hsa_ext_image_t to, const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_image_export)(
        hsa_agent_t agent, hsa_ext_image_t from, void *to, size_t row_pitch, size_t slice_pitch,
        const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_image_clear)(
        hsa_agent_t agent, hsa_ext_image_t image, const void *value,
        const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_sampler_create)(
        hsa_agent_t agent, const hsa_ext_sampler_descriptor_t *modes, hsa_ext_sampler_t *sampler);
    hsa_status_t (*hsa_ext_sampler_destroy)(hsa_agent_t agent, hsa_ext_sampler_t sampler);
} hsa_ext_images_1_00_pfn_t;

#define hsa_ext_images_1
typedef struct hsa_ext_images_1_pfn_s {
    hsa_status_t (*hsa_ext_image_get_capability)(
        hsa_agent_t agent, hsa_ext_image_geometry_t geometry, const hsa_ext_image_format_t *format,
        uint32_t *capabilities);
    hsa_status_t (*hsa_ext_image_data_get_info)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, hsa_access_permission_t access,
        hsa_ext_image_data_info_t *info);
    hsa_status_t (*hsa_ext_image_create)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, const void *data,
        hsa_access_permission_t access, hsa_ext_image_t *image);
    hsa_status_t (*hsa_ext_image_destroy)(hsa_agent_t agent, hsa_ext_image_t image);
    hsa_status_t (*hsa_ext_image_copy)(
        hsa_agent_t agent, hsa_ext_image_t from, const hsa_dim3_t *from_offset, hsa_ext_image_t to,
        const hsa_dim3_t *to_offset, const hsa_dim3_t *range);
    hsa_status_t (*hsa_ext_image_import)(
        hsa_agent_t agent, const void *from, size_t row_pitch, size_t slice_pitch,
        hsa_ext_image_t to, const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_image_export)(
        hsa_agent_t agent, hsa_ext_image_t from, void *to, size_t row_pitch, size_t slice_pitch,
        const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_image_clear)(
        hsa_agent_t agent, hsa_ext_image_t image, const void *value,
        const hsa_ext_image_region_t *region);
    hsa_status_t (*hsa_ext_sampler_create)(
        hsa_agent_t agent, const hsa_ext_sampler_descriptor_t *modes, hsa_ext_sampler_t *sampler);
    hsa_status_t (*hsa_ext_sampler_destroy)(hsa_agent_t agent, hsa_ext_sampler_t sampler);
    hsa_status_t (*hsa_ext_image_get_capability_with_layout)(
        hsa_agent_t agent, hsa_ext_image_geometry_t geometry, const hsa_ext_image_format_t *format,
        hsa_ext_image_data_layout_t layout, uint32_t *capabilities);
    hsa_status_t (*hsa_ext_image_data_get_info_with_layout)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, hsa_access_permission_t access,
        hsa_ext_image_data_layout_t layout, size_t row_pitch, size_t slice_pitch,
        hsa_ext_image_data_info_t *info);
    hsa_status_t (*hsa_ext_image_create_with_layout)(
        hsa_agent_t agent, const hsa_ext_image_descriptor_t *shape, const void *data,
        hsa_access_permission_t access, hsa_ext_image_data_layout_t layout, size_t row_pitch,
        size_t slice_pitch, hsa_ext_image_t *image);
} hsa_ext_images_1_pfn_t;

#ifdef __cplusplus
}
#endif

#endif
