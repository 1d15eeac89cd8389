// Multiplies two matrices on each device with TensorFlow's C API.
#include <string.h>

#include "report.h"
#include "tensorflow/c/c_api.h"

static TF_Output input(TF_Graph* graph, const char* name, TF_Status* status) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_Output output = {TF_FinishOperation(description, status), 0};
  return output;
}

static TF_Tensor* tensor(const float* numbers) {
  const int64_t shape[] = {kSize, kSize};
  TF_Tensor* made = TF_AllocateTensor(TF_FLOAT, shape, 2, kCells * sizeof(float));
  memcpy(TF_TensorData(made), numbers, kCells * sizeof(float));
  return made;
}

// Soft placement is off, so a device that cannot run it is an error.
static void multiply(const char* label, const char* device, const float* left, const float* right) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_Output inputs[] = {input(graph, "left", status), input(graph, "right", status)};
  TF_OperationDescription* description = TF_NewOperation(graph, "MatMul", "product");
  TF_AddInput(description, inputs[0]);
  TF_AddInput(description, inputs[1]);
  TF_SetAttrBool(description, "transpose_b", 1);
  TF_SetDevice(description, device);
  TF_Output product = {TF_FinishOperation(description, status), 0};
  TF_Tensor *values[] = {tensor(left), tensor(right)}, *result = NULL;
  TF_Session* session = TF_GetCode(status) ? NULL : TF_NewSession(graph, TF_NewSessionOptions(), status);
  if (session) TF_SessionRun(session, NULL, inputs, values, 2, &product, &result, 1, NULL, 0, NULL, status);
  check(label, left, right, result ? (float*)TF_TensorData(result) : NULL, result ? NULL : TF_Message(status));
}

int main(int count, char** argv) {
  float left[kCells], right[kCells];
  begin(argv, "TensorFlow", TF_Version(), left, right);
  multiply("CPU", "/cpu:0", left, right);
  TF_Status* status = TF_NewStatus();
  TF_Session* session = TF_NewSession(TF_NewGraph(), TF_NewSessionOptions(), status);
  if (!session) fprintf(stderr, "%s\n", TF_Message(status));
  TF_DeviceList* devices = session ? TF_SessionListDevices(session, status) : NULL;
  for (int index = 0, gpus = 0; devices && index < TF_DeviceListCount(devices); ++index) {
    if (strcmp(TF_DeviceListType(devices, index, status), "GPU")) continue;
    char label[16];
    snprintf(label, sizeof label, "GPU:%d", gpus++);
    multiply(label, TF_DeviceListName(devices, index, status), left, right);
  }
  return finish();
}
