/** @file
 * All of libflow. */
#ifndef FLOW_FLOW_H
#define FLOW_FLOW_H
#include <flow/bytes.h>
#include <flow/channel.h>
#include <flow/context.h>
#include <flow/debug.h>
#include <flow/dispatcher.h>
#include <flow/function.h>
#include <flow/job.h>
#include <flow/limits.h>
#include <flow/run.h>
#include <flow/runtime.h>
#include <flow/scope.h>
#include <flow/select.h>
#include <flow/sync.h>
#include <flow/time.h>
#endif
