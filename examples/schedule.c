// Reschedules each SCoP of an IR file with the system's isl, and prints its loops. docs/c-api.md shows how to build it.
#include <stdio.h>
#include <stdlib.h>

#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/flow.h>
#include <isl/schedule.h>
#include <isl/set.h>
#include <isl/union_map.h>
#include <isl/union_set.h>

#include "scopkit.h"

// The pairs of instances in which a sink touches an element after a source, and no write in between hides the source.
static __isl_give isl_union_map *dependences(isl_ctx *ctx, const scopkit_isl *model, const char *sources,
                                             const char *sinks) {
  isl_union_access_info *info = isl_union_access_info_from_sink(isl_union_map_read_from_str(ctx, sinks));
  info = isl_union_access_info_set_may_source(info, isl_union_map_read_from_str(ctx, sources));
  info = isl_union_access_info_set_kill(info, isl_union_map_read_from_str(ctx, model->must_writes));
  info = isl_union_access_info_set_schedule(info, isl_schedule_read_from_str(ctx, model->schedule));
  isl_union_flow *flow = isl_union_access_info_compute_flow(info);
  isl_union_map *pairs = isl_union_flow_get_may_dependence(flow);
  isl_union_flow_free(flow);
  return pairs;
}

// C code for a new order that respects every dependence, or NULL if isl fails.
static char *reschedule(isl_ctx *ctx, const scopkit_scop *scop, const scopkit_isl *model) {
  isl_union_map *order = dependences(ctx, model, model->may_writes, model->reads);
  order = isl_union_map_union(order, dependences(ctx, model, model->reads, model->may_writes));
  order = isl_union_map_union(order, dependences(ctx, model, model->may_writes, model->may_writes));
  isl_set *valid =
      isl_set_intersect(isl_set_read_from_str(ctx, scop->context), isl_set_read_from_str(ctx, scop->assumptions));

  isl_schedule_constraints *wanted = isl_schedule_constraints_on_domain(isl_union_set_read_from_str(ctx, model->domain));
  wanted = isl_schedule_constraints_set_context(wanted, isl_set_copy(valid));
  wanted = isl_schedule_constraints_set_validity(wanted, isl_union_map_copy(order));
  wanted = isl_schedule_constraints_set_coincidence(wanted, isl_union_map_copy(order));
  wanted = isl_schedule_constraints_set_proximity(wanted, order);

  isl_ast_build *build = isl_ast_build_from_context(valid);
  isl_ast_node *loops = isl_ast_build_node_from_schedule(build, isl_schedule_constraints_compute_schedule(wanted));
  char *code = isl_ast_node_to_C_str(loops);
  isl_ast_node_free(loops);
  isl_ast_build_free(build);
  return code;
}

static bool print_scop(isl_ctx *ctx, const scopkit_scop *scop) {
  const scopkit_isl *model = scopkit_to_isl(scop);
  char *code = model->error ? NULL : reschedule(ctx, scop, model);
  const bool is_scheduled = code != NULL;
  if (is_scheduled) {
    printf("// %s, from %s\n// valid if %s\n", scop->function, scop->entry, scop->assumptions);
    for (size_t i = 0; i < scop->assumed_disjoint_count; i++)
      printf("// and %s does not overlap %s\n", scop->assumed_disjoint[i]->first, scop->assumed_disjoint[i]->second);
    printf("%s", code);
  } else {
    fprintf(stderr, "%s: %s\n", scop->function, model->error ? model->error : "isl found no schedule");
  }
  free(code);
  scopkit_isl_free(model);
  return is_scheduled;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s FILE.ll\n", argv[0]);
    return 2;
  }
  const scopkit_result *result = scopkit_analyze_file(argv[1], NULL);
  bool is_done = !result->error;
  if (result->error)
    fprintf(stderr, "%s: %s\n", argv[1], result->error);

  isl_ctx *ctx = isl_ctx_alloc();
  for (size_t i = 0; i < result->scop_count; i++)
    is_done &= print_scop(ctx, result->scops[i]);
  isl_ctx_free(ctx);
  scopkit_result_free(result);
  return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
