// The CRC-32 of each record, by a table for four bits.
constant uint TABLE[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
};

kernel void crc32(global const uchar *records, global uint *sums, uint length)
{
    global const uchar *p = records + get_global_id(0) * length;
    uint crc = 0xffffffff;
    for (global const uchar *end = p + length; p != end; p++) {
        crc ^= *p;
        crc = TABLE[crc & 15] ^ (crc >> 4);
        crc = TABLE[crc & 15] ^ (crc >> 4);
    }
    sums[get_global_id(0)] = ~crc;
}
