// A work-item leaves the line of its last failed check in `failed`. `zero` hides values from clang.
#define CHECKS(name) kernel void name(global int *failed, int zero)
#define CHECK(condition) if (!(condition)) failed[get_global_id(0)] = __LINE__
#define SAME(x, y) CHECK(all((x) == (y)))
