/** Shorter forms of names whose telling part comes last. Show the whole name in a tooltip. */

export const shortOp = (name: string) =>
  name.replaceAll("autograd::engine::evaluate_function: ", "autograd…: ");

export const shortModule = (path: string, levels = 2) => path.split("/").slice(-levels).join("/");
