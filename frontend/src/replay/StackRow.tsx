import { type ReactNode, useState } from "react";
import { Icon } from "../ui/Icon";
import { Frames } from "./Frames";

interface StackRowProps {
  name: string;
  stack: string[];
  /** The number of cells in `children`. */
  cells: number;
  children: ReactNode;
}

/** A table row for a source line, which opens to show its stack. */
export function StackRow({ name, stack, cells, children }: StackRowProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <tr>
        <td className="source">
          <button
            className="stack-toggle"
            aria-expanded={open}
            disabled={!stack.length}
            title={name}
            onClick={() => setOpen(!open)}
          >
            <Icon name="chevron" />
            <code className="ellipsis keep-end">
              <bdi>{name}</bdi>
            </code>
          </button>
        </td>
        {children}
      </tr>
      {open && (
        <tr>
          <td colSpan={cells + 1} className="source">
            <Frames name={name} stack={stack} />
          </td>
        </tr>
      )}
    </>
  );
}
