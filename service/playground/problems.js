// What can go wrong, in words for someone who has not read the API's reference.

const MEGABYTE = 2 ** 20;
const CROP = "If it has a margin, as a screenshot does, crop that away";
const REWORDINGS = [
  [/^event \d+: /, ""],
  [/^\S+\.word: .*?(\d+) characters.*/, "a word may have at most $1 characters"],
  [/^question: .*?(\d+) characters.*/, "that is too long: the limit is $1 characters"],
  [/^labels\b\S*: .*?(\d+) items.*/, "name at most $1 things to look for"],
  [/^labels\b\S*: .*?(\d+) characters.*/, "a name may have at most $1 characters"],
  [/^objects\[(\d+)\]/, (_, index) => `object number ${Number(index) + 1} in the list`],
  [/^.*?(\d+) bytes( beside its image)?$/, "that is too large: the server takes $1 bytes at most"],
  [/(\d+) bytes/, (_, bytes) => size(bytes)],
  [/^found no object.*/, `no object was found in this picture. ${CROP}. Or name its things under “Look for”`],
  [/^found nothing recognisable.*/, `$&. ${CROP}. Or choose another model`],
  [/`(.+?)`/g, "“$1”"],
];

const size = (bytes) => (bytes < MEGABYTE ? `${Math.floor(bytes / 1024)} kB` : `${Math.floor(bytes / MEGABYTE)} MB`);

export function plain(message) {
  const text = REWORDINGS.reduce((text, [raw, better]) => text.replace(raw, better), message);
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?!]$/, "$&.");
}

/** Trying again would not help. */
export class Refusal extends Error {
  constructor(message, code) {
    super(plain(message));
    this.code = code;
  }
}

/** It may pass, and the request may or may not have been carried out. */
export class Trouble extends Error {}

export const UNREACHABLE = "The server cannot be reached.";
export const SILENT = "The server is not answering.";

const TROUBLES = {
  overloaded: "The server is busy.",
  too_many_streams: "The server is busy.",
  too_many_dialogs: "The server has no room for another conversation.",
  request_timeout: "The connection to the server is too slow.",
  shutting_down: "The server is shutting down.",
  store_unavailable: "The server's store is full or not answering.",
};

/** For an error that the server has sent, over HTTP or the stream. */
export const problemOf = ({ code, message }) =>
  code in TROUBLES ? new Trouble(TROUBLES[code]) : new Refusal(message, code);

/** For `catch`: the message of a refusal. Anything else is a bug. */
export function reasonOf(error) {
  if (error instanceof Refusal) return error.message;
  throw error;
}

/** For `catch`: passes over these refusals. */
export const tolerate = (...codes) => (error) => {
  if (!codes.includes(error.code)) throw error;
};
