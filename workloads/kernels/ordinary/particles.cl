// Moves particles, which bounce on the floor and die of age.
typedef struct {
    float x, y;
    float vx, vy;
    float life;
} Particle;

typedef struct {
    float dt;
    float gravity;
    float restitution;
} World;

void advance(Particle *p, const World *world)
{
    p->vy -= world->gravity * world->dt;
    p->x += p->vx * world->dt;
    p->y += p->vy * world->dt;
    p->life -= world->dt;
}

kernel void particles(global Particle *all, World world)
{
    Particle p = all[get_global_id(0)];
    if (p.life <= 0.0f)
        return;
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy *= -world.restitution;
    }
    advance(&p, &world);
    all[get_global_id(0)] = p;
}
