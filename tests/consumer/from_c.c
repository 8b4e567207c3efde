#include <stdio.h>
#include <warpfold/c_api.h>

int main(void) {
  int32_t items[] = {1, 2, 3, 4};
  const int64_t length = 4;
  const wf_engine_options emulated = {.size = sizeof(emulated), .device = "emulator"};
  const wf_options backwards = {.size = sizeof(backwards), .reverse = 1};
  wf_engine* engine = NULL;
  wf_buffer* buffer = NULL;
  wf_op* sum = NULL;

  wf_status status = wf_engine_create(&emulated, &engine);
  if (status == WF_OK) status = wf_op_create_named("sum", &sum);
  if (status == WF_OK) status = wf_buffer_create(engine, sizeof(items), &buffer);
  if (status == WF_OK) status = wf_buffer_upload(buffer, items, sizeof(items), NULL);

  const wf_view x = {.data = wf_buffer_data(buffer), .dtype = WF_I32, .rank = 1, .shape = &length};
  if (status == WF_OK) status = wf_scan(engine, &x, 1, &x, 1, sum, &backwards);
  if (status == WF_OK) status = wf_buffer_download(buffer, items, sizeof(items), NULL);
  if (status != WF_OK) puts(wf_last_error());

  wf_buffer_destroy(buffer);
  wf_op_destroy(sum);
  wf_engine_destroy(engine);
  printf("%d %d %d %d\n", items[0], items[1], items[2], items[3]);
  return status;
}
