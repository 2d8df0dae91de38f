// Assigns each point to its nearest centre. The points are stored feature by feature.
kernel void kmeans(global const float *points, global const float *centres, global int *nearest,
                   int count, int clusters, int features)
{
    int i = get_global_id(0);
    int best = 0;
    float least = FLT_MAX;
    for (int c = 0; c < clusters; c++) {
        float distance = 0.0f;
        for (int f = 0; f < features; f++) {
            float d = points[f * count + i] - centres[c * features + f];
            distance += d * d;
        }
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    nearest[i] = best;
}
