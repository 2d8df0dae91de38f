// The depth of the nearest sphere along each pixel's ray.
typedef struct {
    float4 centre;
    float radius;
    float padding[3];
} Sphere;

typedef struct {
    float3 origin;
    float3 direction;
} Ray;

bool intersect(Ray ray, constant Sphere *sphere, float *depth)
{
    float3 to_centre = sphere->centre.xyz - ray.origin;
    float along = dot(to_centre, ray.direction);
    float square = sphere->radius * sphere->radius - dot(to_centre, to_centre) + along * along;
    if (square < 0.0f)
        return false;
    // The outline fades into the background, so that rounding cannot make a pixel jump.
    *depth = mix(10.0f, along - sqrt(square), fmin(4.0f * square, 1.0f));
    return true;
}

kernel void ray_cast(constant Sphere *spheres, global float *depths, int count)
{
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    Ray ray;
    ray.origin = (float3)(0.0f);
    ray.direction = normalize((float3)((float)x / side - 0.5f, (float)y / side - 0.5f, 1.0f));

    float nearest = 10.0f;
    for (int i = 0; i < count; i++) {
        float depth;
        if (intersect(ray, &spheres[i], &depth))
            nearest = fmin(nearest, depth);
    }
    depths[y * side + x] = nearest;
}
