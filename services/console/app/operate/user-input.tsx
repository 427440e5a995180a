import { TextInput, type TextInputProps } from "@mantine/core";
import { type ReactNode, useId } from "react";

/** Any name may be typed, since a group's members are not in the policy. */
export function UserInput({ users, ...input }: TextInputProps & { users: string[] }): ReactNode {
  const list = useId();
  return (
    <div>
      <TextInput label="User" required maxLength={256} autoComplete="off" list={list} {...input} />
      <datalist id={list}>
        {users.slice(0, 1000).map((user) => (
          <option key={user} value={user} />
        ))}
      </datalist>
    </div>
  );
}
