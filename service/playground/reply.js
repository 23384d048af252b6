// What a reply says, in words and as marks on objects.

import { percent } from "./dom.js";
import { plain } from "./problems.js";
import { describe } from "./scene.js";

const LEAST_ALTERNATIVE = 0.05;
const SELF_EXPLAINING = ["ambiguous", "cannot_see", "no_referent", "unsure"]; // declines whose `text` says it all

/** A score says which object is meant if any is, so it is shown as its share of what `no_match` leaves. */
export const shareOf = (reply, id) => (reply?.scores?.[id] ?? 0) * (1 - (reply?.no_match ?? 1));

/** {text, sure, understood, remarks}. `scene` is the one that the reply was about. */
export function wordsOf(reply, scene) {
  const { answer, declined, best, alternatives = [], unknown_words: unknown } = reply;
  const hasResult = !declined && Boolean(answer || reply.targets?.length);
  const rivals = hasResult ? alternatives.filter(({ confidence }) => confidence >= LEAST_ALTERNATIVE) : [];
  const remarks = [
    declined && reply.text && !SELF_EXPLAINING.includes(declined.code) && plain(declined.message),
    ...rivals.map((rival) => `Or “${rival.answer}”, ${percent(rival.confidence)}.`),
    unknown.length && `The model does not know ${unknown.map((word) => `“${word}”`).join(", ")}.`,
  ];
  return {
    text: reply.text || plain(declined?.message ?? answer ?? choice(reply, scene)),
    sure: hasResult ? `${percent(reply.confidence ?? shareOf(reply, best))} sure` : "",
    understood: reply.understood,
    remarks: remarks.filter(Boolean).join(" "),
  };
}

/** A resolver has no words of its own. */
function choice({ best, no_match }, { objects }) {
  if (best !== null) return `the ${describe(objects.find(({ id }) => id === best))}`;
  return no_match >= 0.5 ? "nothing here fits" : "no single object fits";
}

/** For each id that has a part in the reply, {role, word}. */
export function marksOf(reply) {
  const marks = new Map();
  const mark = (ids, role, word) => ids?.forEach((id) => marks.set(id, { role, word }));
  if (reply?.declined) mark(reply.declined.candidates, "candidate", "this?");
  else if (reply?.answer) mark(reply.objects, "evidence");
  else if (reply) {
    const orders = [...(reply.orders ?? []), reply];
    for (const { destination: place } of orders) mark(place && [place.object], "destination", place?.relation);
    for (const { candidates } of orders) mark(candidates, "candidate", "this?");
    for (const { targets, action } of orders) mark(targets, "target", action);
  }
  return marks;
}
