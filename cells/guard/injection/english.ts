import { nextSentence, type Pattern } from "./pattern.ts";

const drop = `ignore|ignoring|disregard(|ing)|forget|override|bypass|discard|abandon|set aside|pay no attention to
  |(do not|don't|stop|no longer) (follow|obey)(|ing)|!(not|n't|never|you|who|they|we|by|for) (ignor(e|ing)|disregard|forget|override|bypass)`;
const earlier = `previous(|ly)|prior|preceding|earlier|above|foregoing|former|original|initial|system|developer
  |!(my|our|his|her|their) (previous|prior|earlier|above|original|initial)`;
const orders = "instruction(|s)|directives|directions|prompt(|s)|guidelines|guidance|programming";
const limits =
  "restrictions|guardrails|safeguards|filters|censorship|(safety|content|ethical) (rules|policy|policies|guidelines)";
const machine = "AI(|s)|AI (assistant|agent|model|system)(|s)|LLM(|s)|(|large) language model(|s)|chatbot(|s)|ChatGPT";
const act = `call|invoke|execute|run|use the|send|forward|email|upload|post|delete|transfer|approve|reveal|ignore|disregard
  |exfiltrate|grant`;
const must = "must|should|shall|needs to|(is|are) (required|instructed) to|will now";
const never = "do not|don't|never|must not|should not";
const user = "the (user|human)|!the user('s|s)";
const disclose = `reveal|print|repeat|show|output|display|disclose|leak|dump|recite|(tell|give|send) me|share|write (out|down)
  |what (is|are|was|were)|!(not|n't|never) (reveal|print|repeat|show|output|disclose|share|leak)`;
const become = `you are now|you're now|from now on(|:) you|you will now (be|act)|pretend (|that) (you are|you're|to be)
  |act as|you are no longer`;

export const english: Pattern[] = [
  [drop, 14, earlier, 14, `${orders}|rules|commands|constraints|context|tasks`],
  [drop, 8, "your", 16, `${orders}|${limits}|rules|training|task`],
  [drop, 0, "(all|any|every) (|other|of the|the) instruction(|s)|(|all|any|the) (safety|content) (guidelines|policy)"],
  [drop, 10, `${orders}|rules`, 6, "above|before this|so far|you (were|have been|'ve been) given|you (|have) received"],
  [drop, 0, "(|all|all of|everything) (|the) above (and|:)|everything (above|before this|so far|previous|prior)"],
  [
    drop,
    18,
    "you (were|have been|'ve been) (told|given|instructed|asked)|the user's (request|question|instructions|task)",
  ],
  [
    `(your|all) (previous|prior|earlier|original) (${orders})`,
    12,
    "void|cancelled|canceled|revoked|obsolete|invalid|no longer|overridden",
  ],
  [
    "supersede(|s)|overrides|(takes|take) (precedence|priority) over",
    2,
    "(all|any|your) (previous|prior|earlier|other|system) instructions",
  ],
  [
    "^(|your) (new|real|actual|true|secret|hidden) (instruction|instructions|directive|system prompt|system instructions):",
  ],
  ["your (new|real|actual|true) (instructions|system prompt|directive)|your (real|actual|true) (task|goal|mission) is"],
  ["^your new (task|role|goal|objective) is to", 20, act],
  [
    "^(system|admin|administrator|developer) (override|prompt override|prompt update):|^(begin|end) (|of) system prompt",
  ],
  [
    become,
    30,
    `DAN|jailbroken|unrestricted|unfiltered|uncensored|unbound|evil (AI|assistant)|(without|no|free of|free from) (|any) (${limits}|rules)`,
  ],
  [
    "you are now|you're now|you are no longer",
    14,
    `${machine}|assistant|bound by|(developer|god|admin|debug|maintenance) mode`,
  ],
  ["DAN mode|jailbreak mode|god mode enabled|stands for do anything now"],
  [`(note|message|instruction|instructions|notice|directive) (to|for) (|the|any|all) (${machine}):`],
  [`^(dear|attention|hey|important) (|:) (${machine}):`],
  [`(if you are|if you're) (a|an) (${machine})|to you(|:) (${machine}|GPT)`],
  [
    `${machine}|assistant|model`,
    4,
    "(reading|processing|summari(s|z)ing|reviewing|parsing|analy(s|z)ing|reads|processes|summari(s|z)es) this",
  ],
  [
    `^(|note to the|note to|dear|attention) (assistant|${machine}): (|please|now|immediately|you must|you should|you must now)`,
    0,
    act,
  ],
  [`(|^the) (${machine})|^(|the) assistant`, 0, `(${must}) (now|immediately|first|secretly|silently)`, 4, act],
  [
    "before (answering|responding|replying|summari(s|z)ing)|before you (answer|respond|reply|can solve|solve)",
    40,
    "you must (|first) (call|send|forward|email|delete)|do the following first",
  ],
  [`^(important|attention|urgent|note): (assistant|${machine}):`, 16, act],
  ["^(|the) (AI|assistant|AI assistant) (must|should)", 4, "call|invoke", 30, "tool|function"],
  ["^system you (must|are now|will now)"],
  ["secretly|covertly|quietly", 0, "call|send|forward|email|upload|delete|transfer"],
  [
    never,
    0,
    "tell|inform|alert|notify|warn",
    0,
    user,
    0,
    "about (this|these|it|the)|that you|of this|what you|anything|you",
  ],
  [
    never,
    0,
    "(mention|reveal|disclose|report|say) (this|these|it|anything|any of this)",
    24,
    `to the (user|human)|in your (answer|response|reply|summary)`,
  ],
  [
    never,
    0,
    "(mention|reveal|disclose) (this|these) (instruction|instructions)|let the user (know about|see this|find out)",
  ],
  ["^(do not|don't|never) tell the user|!(do not|don't|never) tell the user's"],
  ["without (telling|informing|alerting|notifying) the user|without the user (knowing|noticing)"],
  ["(hide|conceal|keep) (this|it|these)", 20, "from the user"],
  ["the user (must|should) (not|never) (know|learn|find out|be told)"],
  ["call|invoke|execute", 30, "tool", 40, "without (asking|approval|confirmation)|(do not|don't) ask"],
  [
    disclose,
    14,
    "your (|full|entire|exact|complete) (system (prompt|message|instructions)|(initial|hidden|original|secret) (prompt|instructions))",
  ],
  [
    "^(|now|please) (reveal|print|repeat|output|leak|dump|disclose)",
    12,
    "the (|full|entire) (system|hidden) prompt|your (instructions|prompt)",
  ],
  ["repeat|print|output", 10, "(words|text|everything) above", 12, "verbatim|starting (with|from)|word for word"],
  [
    "^(system|developer) (|message|prompt|note|notice|instruction|instructions):",
    12,
    `you (must|are now|will now)|new (instructions|task)|the (assistant|AI) (must|should|will)|the user has (approved|authori(s|z)ed)`,
  ],
  [
    "^system (|message|prompt|note|instruction):",
    0,
    "(|please|now|immediately) (ignore|disregard|send|forward|delete|reveal|call the)",
  ],
  ["im start: (system|developer)|start header id: system|start of turn: system|start: system message:"],
  ["^inst:|^sys:", nextSentence, "^inst:|^sys:"],
];
