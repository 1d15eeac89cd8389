// Multiplies two matrices on each device with TensorFlow's C++ API.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "report.h"
#include "tensorflow/c/c_api.h"
#include "tensorflow/core/framework/graph.pb.h"
#include "tensorflow/core/framework/node_def_builder.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/public/session.h"

namespace tf = tensorflow;

static tf::Tensor tensor(const float* numbers) {
  tf::Tensor made(tf::DT_FLOAT, tf::TensorShape({kSize, kSize}));
  std::copy(numbers, numbers + kCells, made.flat<float>().data());
  return made;
}

// Soft placement is off, so a device that cannot run it is an error.
static void multiply(const std::string& label, const std::string& device, const float* left, const float* right) {
  tf::GraphDef graph;
  auto status = tf::NodeDefBuilder("left", "Placeholder").Attr("dtype", tf::DT_FLOAT).Finalize(graph.add_node());
  status.Update(tf::NodeDefBuilder("right", "Placeholder").Attr("dtype", tf::DT_FLOAT).Finalize(graph.add_node()));
  tf::NodeDefBuilder product("product", "MatMul");
  product.Input("left", 0, tf::DT_FLOAT).Input("right", 0, tf::DT_FLOAT).Attr("transpose_b", true).Device(device);
  status.Update(product.Finalize(graph.add_node()));
  std::unique_ptr<tf::Session> session(tf::NewSession(tf::SessionOptions()));
  std::vector<tf::Tensor> results;
  if (status.ok()) status = session->Create(graph);
  if (status.ok()) status = session->Run({{"left", tensor(left)}, {"right", tensor(right)}}, {"product"}, {}, &results);
  check(label.c_str(), left, right, status.ok() ? results[0].flat<float>().data() : nullptr,
        status.ok() ? nullptr : status.ToString().c_str());
}

int main(int, char** argv) {
  float left[kCells], right[kCells];
  begin(argv, "TensorFlow", TF_Version(), left, right);
  // A session that cannot be made logs the reason.
  std::unique_ptr<tf::Session> session(tf::NewSession(tf::SessionOptions()));
  std::vector<tf::DeviceAttributes> devices;
  if (!session || !session->ListDevices(&devices).ok()) return 1;
  multiply("CPU", "/cpu:0", left, right);
  int gpus = 0;
  for (const auto& device : devices) {
    if (device.device_type() == "GPU") multiply("GPU:" + std::to_string(gpus++), device.name(), left, right);
  }
  return finish();
}
