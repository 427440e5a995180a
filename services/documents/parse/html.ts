import { compile, type FormatCallback } from "html-to-text";

/** A row stays on one line, so that a cell is found with its neighbours. */
const cell: FormatCallback = (element, walk, builder) => {
  if (element.parent?.children.find(({ type }) => type === "tag") !== element) builder.addInline(" | ");
  walk(element.children, builder);
};

const tight = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

export const textOfHtml: (html: string) => string = compile({
  wordwrap: false,
  // The default would cut a long file short without a word.
  limits: { maxInputLength: Number.POSITIVE_INFINITY },
  formatters: { cell },
  selectors: [
    ...["img", "script", "style", "template", "svg", "hr"].map((selector) => ({ selector, format: "skip" })),
    ...["h1", "h2", "h3", "h4", "h5", "h6", "title", "blockquote"].map((selector) => ({
      selector,
      format: "paragraph",
    })),
    ...["dt", "dd", "caption", "figcaption", "tr"].map((selector) => ({ selector, format: "block", options: tight })),
    ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
    ...["a", "td > p", "th > p"].map((selector) => ({ selector, format: "inline" })),
    ...["td > p + p", "th > p + p"].map((selector) => ({ selector, format: "block", options: tight })),
  ],
});
