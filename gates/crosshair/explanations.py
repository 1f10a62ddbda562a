"""What `forge explain` says about the gate's codes."""

EXPLANATIONS = {
    "counterexample": "There is an input that meets the function's `pre:` lines, for which a `post:` or `inv:` "
    "line is false or the function fails. Run the call that the finding shows. Correct the code, or rule the input "
    "out with a `pre:` line. A parameter without an annotation may be given any object.",
    "contract-unexercised": "No call got as far as the condition, so it promises something that was never checked. "
    "The preconditions may contradict each other or be too hard to solve, every call may raise, or the function may "
    "be out of reach, as a nested one is. Make it reachable, or remove the contract.",
    "contract-syntax": "A `pre:`, `post:` or `inv:` line looks like code, and does not compile or has a name that is "
    "not defined, so none of the function's conditions can be checked. Write one Python expression about the "
    "parameters and the module's names; the returned value is `__return__`.",
    "contract-not-finite": "The condition fails for NaN or infinity, and no finite counterexample was found. This "
    "does not block. Handle those values, or rule them out with `pre: math.isfinite(x)`.",
    "contract-raises": "For some input the function raises on purpose, or needs a file, the network or an event "
    "loop. Its postconditions say nothing about those calls. This does not block. Once the docstring has a `raises:` "
    "line, an exception that it does not list is a counterexample.",
    "proof-unfinished": "The function looped, waited or ended the process for some input, so the gate cannot pass. "
    "The finding points at the line that was running. Make it end, or raise `proof_seconds` if it is only slow.",
    "import-failed": "Contracts and rules are checked on the imported code, and the import raised, hung or exited. "
    "It runs in the sandbox, with no network and none of your variables. Declare what the module needs, and move "
    'its work under `if __name__ == "__main__":`.',
    "rule-broken": "The code does not do what a rule in rules/*.rules says. The finding shows the rule and a call "
    "that breaks it, after the calls that must come first if the code keeps state. A large number often shows a "
    "detour through a float. Changing an argument breaks every rule. Correct the code. If the rule is wrong, change "
    "it and its test, and have a maintainer accept that with --trust-change.",
    "operation-missing": "A rules file describes a function that cannot be imported from the module which its "
    "MODULE line names. Write or export the function, or correct the name.",
    "rules-changed": "The change alters or removes rules of the base. Rules are the policy that code is held to, so "
    "a change may not edit them on its own word; a maintainer accepts that with --trust-change. Comments, layout, "
    "descriptions and BECAUSE texts may change freely, and a new rules file holds at once.",
    "rule-test-drift": "A test that was compiled from a rule is missing from its file, or no longer checks what the "
    "rule says, so the project's own test run would let the code drift. Run `forge rules tests`.",
    "rule-tests-missing": "An operation has rules and no tests compiled from them. The gate makes its own, so this "
    "blocks only where the project, or the base, keeps compiled tests of that module. Run `forge rules tests`.",
    "rules-unusable": "The rules file has a problem, such as a gap or a conflict, so no contract or test can be made "
    "from it and the gate cannot pass. Run `forge rules check` on it.",
}
