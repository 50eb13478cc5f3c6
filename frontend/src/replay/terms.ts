import type { Definition } from "../lib/terms";

const term = (label: string, description: string): Definition => ({ label, description });

export const MEMORY_TERMS = {
  peakAllocated: term(
    "Peak allocated",
    "The most that tensors held at one time, in the allocator's true block sizes.",
  ),
  peakActive: term(
    "Peak active",
    "Allocated, plus freed blocks that still wait for another stream.",
  ),
  peakReserved: term(
    "Peak reserved",
    "The most that the allocator held from the driver, in use or cached.",
  ),
  allocated: term("Allocated", "What tensors hold, in the allocator's true block sizes."),
  pending: term("Pending frees", "Freed blocks that still wait for another stream."),
  reserved: term("Reserved", "What the allocator holds from the driver, in use or cached."),
  free: term("Free", "Reserved, but in no block."),
  unusable: term(
    "Fragmented",
    "Free, but not returnable to the driver, since it shares a segment or a page with a live block.",
  ),
  unusableAtPeak: term(
    "Fragmented at the peak",
    "Free at the allocated peak, but not returnable to the driver, since it shares a segment or a page with a live block.",
  ),
  largestFree: term("Largest free block", "A larger request needs more memory from the driver."),
  workspace: term("Workspace", "What the NPU's workspace allocator holds for operators."),
  ooms: term("Out of memory", "Requests that the allocator could not serve."),
  events: term("Events", "Recorded allocations, frees and changes of segments, numbered from 0."),
  predicted: term(
    "Predicted peak",
    "Peak reserved memory when the recorded requests run through a model of the allocator with these settings.",
  ),
  modelError: term(
    "Model error",
    "How far the model's peak is from the recorded one on the unchanged settings.",
  ),
  firstOom: term("First out of memory", "The first request that the model could not serve."),
  growth: term("Growth", "How far the least that this stack holds rose over the history."),
};

export const eventName = (event: number) =>
  event < 0 ? "the start" : `event ${event.toLocaleString("en-US")}`;
