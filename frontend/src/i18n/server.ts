/** Sentences and labels that the server wrote, in the page's language. */
export const fromServer = (text: string): string => text;
