/** A stack with the innermost frame on top, and the line to blame in bold. */
export function Frames({ name, stack }: { name: string; stack: string[] }) {
  if (!stack.length) return <p className="hint">{name}</p>;
  return (
    <ol className="frames snippet mono" aria-label="Stack, innermost first" tabIndex={0}>
      {stack.toReversed().map((frame, index) => (
        <li key={index}>{frame === name ? <strong>{frame}</strong> : frame}</li>
      ))}
    </ol>
  );
}
