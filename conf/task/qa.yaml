# A session is one question, and so one turn. task_data names the file.
task: qa
max_turns: 1
