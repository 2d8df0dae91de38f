// The acceleration of each probe by all bodies. A body's w is its mass.
kernel void nbody(global const float4 *probes, global const float4 *bodies, global float4 *accelerations,
                  int count, float softening)
{
    int i = get_global_id(0);
    float3 position = probes[i].xyz;
    float3 sum = (float3)(0.0f);
    for (int j = 0; j < count; j++) {
        float4 body = bodies[j];
        float3 d = body.xyz - position;
        float inverse = rsqrt(dot(d, d) + softening);
        sum += d * (body.w * inverse * inverse * inverse);
    }
    accelerations[i] = (float4)(sum, 0.0f);
}
