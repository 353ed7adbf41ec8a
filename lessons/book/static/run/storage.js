// What the book keeps. It stays in this browser, and is sent nowhere. The keys are:
//   minitfm/NAME           the reader's answer to an exercise, or the playground's code
//   minitfm-solved/NAME    the answer as it was when it passed every check
//   minitfm-attempt/NAME   the reader's own stage, while ours is borrowed
//   minitfm-block/PAGE/N   an edited block, where N is a hash of the block as we wrote it

export function kept(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null; // storage is turned off, which the reader is told on typing
  }
}

// Null forgets the key. The result is whether the browser allowed it.
export function keep(key, text) {
  try {
    if (text === null) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    return false;
  }
  dispatchEvent(new CustomEvent("kept", { detail: key }));
  return true;
}

export const draftOf = (name) => kept(`minitfm/${name}`);
