import { ActionIcon, CopyButton } from "@mantine/core";
import { Check, Copy } from "lucide-react";
import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";

export function CopyIcon({
  text,
  what,
  ...place
}: {
  text: string;
  what: string;
  pos?: "absolute";
  top?: number;
  right?: number;
}): ReactNode {
  return (
    <CopyButton value={text}>
      {({ copied, copy }) => (
        <ActionIcon variant="subtle" color="gray" aria-label={`Copy ${what}`} onClick={copy} {...place}>
          {copied ? <Check size={15} /> : <Copy size={15} />}
        </ActionIcon>
      )}
    </CopyButton>
  );
}

type Tree = { value?: string; children?: Tree[] };

const plain = ({ value = "", children = [] }: Tree = {}): string => value + children.map(plain).join("");

const components: Components = {
  // Fetching it would tell its host whatever a model put in the address.
  img: ({ alt }): ReactNode => <em>[Image not loaded{alt ? `: ${alt}` : ""}]</em>,
  a: ({ href, children }): ReactNode =>
    /^(https?|mailto):/.test(href ?? "") ? (
      <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
        {children}
      </a>
    ) : (
      children
    ),
  input: ({ checked }): ReactNode => (checked ? "☑" : "☐"),
  pre: ({ node, children }): ReactNode => (
    <pre>
      {children}
      <CopyIcon text={plain(node)} what="the code" pos="absolute" top={6} right={6} />
    </pre>
  ),
};

const plugins = [gfm];

/** HTML in it stays text. */
export const Markdown = memo(
  ({ text }: { text: string }): ReactNode => (
    <div className="prose">
      <ReactMarkdown remarkPlugins={plugins} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  ),
);
