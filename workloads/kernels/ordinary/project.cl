// Multiplies packed points by a 4x4 matrix, and divides by w.
kernel void project(global const float *points, constant float4 *rows, global float *out)
{
    size_t i = get_global_id(0);
    float4 p = (float4)(vload3(i, points), 1.0f);
    float4 q = (float4)(dot(rows[0], p), dot(rows[1], p), dot(rows[2], p), dot(rows[3], p));
    vstore3(q.xyz / q.w, i, out);
}
