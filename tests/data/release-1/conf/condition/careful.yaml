_target_: my_condition.Careful
rule: Count in whole cents.
