const HUES = [255, 205, 170, 35, 320, 130, 230, 15, 285, 190, 55];

/** A source line keeps its colour in every chart. The lightness suits both themes and dark text. */
export function colourOf(name: string): string {
  // Names in brackets stand for no line, and get greys.
  if (name.startsWith("(")) return name.includes("before") ? "#8c95a6" : "#b9bfcb";
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) >>> 0;
  return `hsl(${HUES[hash % HUES.length]} 58% ${66 + ((hash >>> 8) % 3) * 5}%)`;
}
