const stopWords = new Set(
  `a about after all also am an and any are as at be been being but by can could did do does for from give given had has
  have he help her his how i if in into is it its know like me might my need of on or our please s she should so some tell
  than that the their them then there these they this those to us using want was we were what when where which who why
  will with would you your`.split(/\s+/),
);

/** The words of prose or of a name in any style, in lower case and without accents, numbers or stop words. */
export function wordsOf(text: string): string[] {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "");
  const parted = plain.replace(/(\p{Ll})(?=\p{Lu})|(\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, "$1$2 ").toLowerCase();
  return (parted.match(/\p{L}[\p{L}\d]{0,39}/gu) ?? []).filter((word) => !stopWords.has(word));
}
