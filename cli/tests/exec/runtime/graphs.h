// Stream capture and explicit graphs.
#pragma once
#include "common.h"

inline hipGraphExec_t instantiate_graph(hipGraph_t graph) {
  hipGraphExec_t executable;
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

TEST(capture) {
  int *value = allocate_value();
  hipStream_t origin = create_stream(), fork = create_stream();
  hipEvent_t event = create_event();
  auto capture_digits = [&](int digit, bool joins, hipGraph_t *graph) {
    CHECK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
    append_digit<<<1, 1, 0, origin>>>(value, digit);
    CHECK(hipEventRecord(event, origin));
    CHECK(hipStreamWaitEvent(fork, event, 0));
    append_digit<<<1, 1, 0, fork>>>(value, digit + 1);
    CHECK(hipEventRecord(event, fork));
    if (joins) CHECK(hipStreamWaitEvent(origin, event, 0));
    append_digit<<<1, 1, 0, origin>>>(value, digit + 2);
    EXPECT_EQUAL(hipStreamEndCapture(fork, graph), hipErrorStreamCaptureUnmatched);
    return hipStreamEndCapture(origin, graph);
  };
  hipGraph_t graph;
  size_t count;
  EXPECT_EQUAL(capture_digits(1, false, &graph), hipErrorStreamCaptureUnjoined);
  CHECK(capture_digits(1, true, &graph));
  CHECK(hipGraphGetEdges(graph, nullptr, nullptr, &count));
  EXPECT(count == 3 && read_value(value) == 0);
  hipGraphExec_t executable = instantiate_graph(graph);
  CHECK(hipGraphDestroy(graph));
  CHECK(hipGraphLaunch(executable, fork));

  hipGraphNode_t error_node;
  hipGraphExecUpdateResult result;
  CHECK(capture_digits(4, true, &graph));
  CHECK(hipGraphExecUpdate(executable, graph, &error_node, &result));
  CHECK(hipGraphLaunch(executable, origin));
  EXPECT_EQUAL(read_value(value), 123456);
  CHECK(hipGraphCreate(&graph, 0));
  EXPECT_EQUAL(hipGraphExecUpdate(executable, graph, &error_node, &result),
               hipErrorGraphExecUpdateFailure);
  EXPECT_EQUAL(result, hipGraphExecUpdateErrorTopologyChanged);

  int *temporary;
  CHECK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  CHECK(hipMallocAsync((void **)&temporary, 4, origin));
  CHECK(hipMemcpyAsync(temporary, value, 4, hipMemcpyDefault, origin));
  append_digit<<<1, 1, 0, origin>>>(temporary, 7);
  CHECK(hipMemcpyAsync(value, temporary, 4, hipMemcpyDefault, origin));
  CHECK(hipFreeAsync(temporary, origin));
  CHECK(hipStreamEndCapture(origin, &graph));
  executable = instantiate_graph(graph);
  for (int launch = 0; launch < 2; launch++) CHECK(hipGraphLaunch(executable, origin));
  EXPECT_EQUAL(read_value(value), 12345677);
  CHECK(hipGraphExecDestroy(executable));
  CHECK(hipGraphDestroy(graph));
  EXPECT_EQUAL(hipMemset(temporary, 0, 4), hipErrorInvalidValue);

  CHECK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  EXPECT_EQUAL(hipMalloc((void **)&temporary, 4), hipErrorStreamCaptureUnsupported);
  EXPECT_EQUAL(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureInvalidated);
  CHECK(hipStreamBeginCapture(origin, hipStreamCaptureModeRelaxed));
  EXPECT_EQUAL(hipMemset(value, 0, 4), hipErrorStreamCaptureImplicit);
  EXPECT_EQUAL(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureInvalidated);
}

TEST(explicit_graph) {
  int *value = allocate_value(), digit = 2, result = 0;
  void *arguments[] = {&value, &digit};
  hipKernelNodeParams launch = {};
  launch.func = (void *)append_digit, launch.kernelParams = arguments;
  launch.gridDim = launch.blockDim = dim3(1);
  hipMemsetParams fill = {};
  fill.dst = value, fill.value = 1, fill.elementSize = 4, fill.width = fill.height = 1;
  hipHostNodeParams negate = {[](void *result) { *(int *)result *= -1; }, &result};

  // The nodes are created in another order than that of their dependencies.
  hipGraph_t graph, child, clone;
  hipGraphNode_t fill_node, kernel_node, child_node, copy_node, host_node;
  CHECK(hipGraphCreate(&graph, 0));
  CHECK(hipGraphCreate(&child, 0));
  CHECK(hipGraphAddKernelNode(&kernel_node, graph, nullptr, 0, &launch));
  digit = 3;
  CHECK(hipGraphAddKernelNode(&child_node, child, nullptr, 0, &launch));
  CHECK(hipGraphAddChildGraphNode(&child_node, graph, &kernel_node, 1, child));
  CHECK(hipGraphDestroy(child));
  CHECK(hipGraphAddMemcpyNode1D(&copy_node, graph, &child_node, 1, &result, value, 4,
                                hipMemcpyDeviceToHost));
  CHECK(hipGraphAddHostNode(&host_node, graph, &copy_node, 1, &negate));
  CHECK(hipGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill));
  CHECK(hipGraphAddDependencies(graph, &fill_node, &kernel_node, 1));
  EXPECT_EQUAL(hipGraphAddDependencies(graph, &fill_node, &kernel_node, 1), hipErrorInvalidValue);
  hipGraphNodeType type;
  CHECK(hipGraphNodeGetType(host_node, &type));
  EXPECT_EQUAL(type, hipGraphNodeTypeHost);

  auto run_graph = [&](hipGraphExec_t executable) {
    CHECK(hipGraphLaunch(executable, nullptr));
    CHECK(hipDeviceSynchronize());
    return result;
  };
  hipGraphExec_t executable = instantiate_graph(graph);
  EXPECT_EQUAL(run_graph(executable), -123);
  CHECK(hipGraphKernelNodeGetParams(kernel_node, &launch));
  EXPECT_EQUAL(*(int *)launch.kernelParams[1], 2);
  digit = 8, launch.kernelParams[1] = &digit;
  CHECK(hipGraphExecKernelNodeSetParams(executable, kernel_node, &launch));
  EXPECT_EQUAL(run_graph(executable), -183);
#if HIP_VERSION_MAJOR >= 6
  CHECK(hipGraphNodeSetEnabled(executable, kernel_node, 0));
  EXPECT_EQUAL(run_graph(executable), -13);
#endif

  hipGraphNode_t cloned_node;
  CHECK(hipGraphClone(&clone, graph));
  CHECK(hipGraphNodeFindInClone(&cloned_node, host_node, clone));
  CHECK(hipGraphDestroyNode(cloned_node));
  EXPECT_EQUAL(run_graph(instantiate_graph(clone)), 123);
  CHECK(hipGraphAddDependencies(graph, &host_node, &fill_node, 1));
  EXPECT_EQUAL(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0), hipErrorInvalidValue);
}
