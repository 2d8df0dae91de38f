// The angle on the globe from each place to one place. A place is its latitude and longitude in degrees.
kernel void haversine(global const float2 *places, global float *angles, float2 origin)
{
    int i = get_global_id(0);
    float2 from = radians(origin), to = radians(places[i]);
    float2 s = sin(0.5f * (to - from));
    float a = s.x * s.x + cos(from.x) * cos(to.x) * s.y * s.y;
    angles[i] = 2.0f * atan2(sqrt(a), sqrt(1.0f - a));
}
