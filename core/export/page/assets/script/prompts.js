// What a user said, out of the list of messages that a model was given.

const USERS = ["user", "human"];
const MODELS = ["assistant", "ai", "model"];

/** Returns the texts in a message's content, which is a string or a list of parts. A tool's result is none. */
function textsIn(content) {
  if (typeof content === "string") return [content];
  if (!Array.isArray(content)) return [];
  return content.flatMap((part) => (typeof part === "string" ? part : /^(\w+_)?text$/.test(part?.type ?? "text") ? textsIn(part?.text ?? part?.content) : []));
}

/**
 * Takes the c1 text of a request's input, and returns what users said since the model last spoke: each request repeats
 * the rest. It returns null if the input is no list of messages.
 */
export function newlySaid(input) {
  let messages;
  try {
    messages = JSON.parse(input);
  } catch {
    return null; // it has a NaN
  }
  messages = messages?.messages ?? messages;
  if (!Array.isArray(messages) || !messages.length || !messages.every((message) => typeof message?.role === "string")) return null;
  const recent = messages.slice(messages.findLastIndex(({ role }) => MODELS.includes(role)) + 1);
  return recent.filter(({ role }) => USERS.includes(role)).flatMap(({ content, parts }) => textsIn(content ?? parts)).join("\n");
}
