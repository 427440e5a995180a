export const changeProposal = `description: Proposes a change to the attached files, has it reviewed, and keeps it as a change review.
classes:
  exact: { temperature: 0.2 }
roles:
  engineer:
    class: exact
    prompt: >-
      You make the smallest change that does all that is asked, in the style of the files around it.
      You cannot run anything, so you never claim that a test passed. {{brief}}
    members: [auto, { model: "auto:2", standby: true }]
  correctness:
    class: exact
    prompt: You review patches for wrong logic, missed cases, and callers or tests that they break. {{brief}}
    members: ["auto:2", { model: auto, standby: true }]
  safety:
    class: exact
    prompt: You review patches for security faults, lost data, and anything that was not asked for. {{brief}}
    members: ["auto:3", { model: auto, standby: true }]
steps:
  - id: propose
    roles: engineer
    mode: LeaderSingle
    prompt: |
      {{task}}

      If there are reviews above, mend what they found, and give the whole patch again, against the attached files.
      Give a one-line title, a summary of what changes and why, the patch, and under build the commands that would test it.
      The patch is one unified diff in a code fence. Name each file exactly as it is attached:

      \`\`\`diff
      --- a/PATH
      +++ b/PATH
      @@ -10,3 +10,3 @@
       an unchanged line, copied exactly, after one space
      -a removed line
      +an added line
       another unchanged line
      \`\`\`

      For a new file, the first line is --- /dev/null.
    outputs: { title: { optional: true }, summary: text, patch: text, build: { optional: true } }
    artifact: change
  - id: review
    roles: [correctness, safety]
    sees: propose
    prompt: |
      The request was: {{task}}

      Review the patch above against the request and the attached files. For each finding name the file, what goes wrong
      and how to mend it, or write "None". Say revise only for a fault that must be mended, and not for taste.
    outputs: { findings: text, verdict: [approve, revise] }
    repeat: { max: 3, from: propose, until: { verdict: approve } }
result: propose
`;
