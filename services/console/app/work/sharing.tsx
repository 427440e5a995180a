import { NativeSelect, SimpleGrid, TagsInput } from "@mantine/core";
import type { ReactNode } from "react";
import { useApi } from "../api/hooks.ts";

export type Sharing = { label: string; readers: string[] };

/** It offers the labels from the workspace's up to the caller's clearance. `unset` names the default, if there is one. */
export function LabelField({
  value,
  unset,
  onChange,
}: {
  value: string;
  unset?: string;
  onChange(label: string): void;
}): ReactNode {
  const rules = useApi("GET /v1/workspace").data;
  const labels =
    rules?.labels.slice(rules.labels.indexOf(rules.label), rules.labels.indexOf(rules.you.clearance) + 1) ?? [];
  return (
    <NativeSelect
      label="Label"
      data={[...(unset ? [{ value: "", label: unset }] : []), ...labels]}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function SharingFields({
  value,
  unset,
  onChange,
}: {
  value: Sharing;
  unset?: string;
  onChange(value: Sharing): void;
}): ReactNode {
  const rules = useApi("GET /v1/workspace").data;
  const parties = rules?.cleanRoom?.parties.map((party) => `party:${party}`) ?? [];
  return (
    <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
      <LabelField value={value.label} unset={unset} onChange={(label) => onChange({ ...value, label })} />
      <TagsInput
        label="Readers"
        placeholder={value.readers.length > 0 ? undefined : rules?.cleanRoom ? "Your party" : "Every member"}
        description="Users and groups. * is every member."
        inputWrapperOrder={["label", "input", "description"]}
        data={[...parties, ...(rules?.you.groups ?? [])]}
        maxTags={100}
        value={value.readers}
        // A name that follows * would otherwise narrow nothing.
        onChange={(readers) =>
          onChange({ ...value, readers: readers.filter((each, at) => each !== "*" || at === readers.length - 1) })
        }
      />
    </SimpleGrid>
  );
}
