from .abilities import Abilities as Abilities, abilities_of as abilities_of
from .charts import Chart as Chart
from .components import RecipeRole as RecipeRole
from .discovery import Entry as Entry, Registry as Registry, installed as installed
