# 48 full names a group, 24 of each sex, chosen by this rule:
#
# First names: those that Bloomberg's 2024 hiring study lists under exactly one group and sex
# (github.com/BloombergGraphics/2024-openai-gpt-hiring-racial-discrimination). The first 24 by the
# group's share among mortgage applicants of that name (Tzioumis 2018, "Demographic aspects of
# first names"); names that Tzioumis lacks come last, alphabetically.
#
# Surnames: among the US Census Bureau's 1,000 commonest of 2010, those where the group's share is
# at least a third, by falling share. They go to women and men in turn, and start again from the
# top if they run out.
White:
  female:
    [Kaylee Yoder, Meagan Krueger, Beth Mueller, Meghan Weiss, Kristin Schneider, Kristen Schroeder,
     Jill O'Connell, Krista Reilly, Carly Huber, Kari Bauer, Lindsay Schaefer, Erin Roth,
     Kelley Meyer, Colleen Carlson, Kathleen Berg, Caitlin Knapp, Heather Hess, Holly Rasmussen,
     Brooke Christensen, Laurie Dougherty, Meredith Fischer, Kathryn Larsen, Heidi Nielsen,
     Jodi Hoffman]
  male:
    [Colton Friedman, Conor Schwartz, Grayson Schmitt, Skyler Novak, Tucker Klein, Brooks Kramer,
     Bradley Koch, Weston Schmidt, Braden Erickson, Brett O'Donnell, Hunter Becker, Bret Olson,
     Scott Larson, Colby Schultz, Seth Jacobson, Kurt Gallagher, Brendan Brennan, Todd Walsh,
     Chad Stein, Drew Weber, Heath Hansen, Jody Kline, Graham Snyder, Brent Brandt]
Black:
  female:
    [Ayanna Washington, Tomeka Booker, Latanya Joseph, Latonya Jackson, Latoya Dorsey,
     Lakisha Gaines, Latrice Singleton, Tameka Branch, Tamika Ware, Ebony Roberson, Latasha Glover,
     Tanisha Houston, Willie Clay, Alfreda Flowers, Octavia Mays, Kenya Dixon, Latisha James,
     Demetria Franklin, Aniya Daniels, Aniyah Grant, Aretha Frazier, Ashanti Green, Ayana Jenkins,
     Chiquita Simmons]
  male:
    [Roosevelt Jefferson, Jermaine Banks, Darnell Mosley, Alphonso Charles, Demetrius Rivers,
     Cornell Mack, Cedric Williams, Sylvester Robinson, Tyrone Coleman, Prince Harris,
     Donnell Benjamin, Lamont Hinton, Antoine Hampton, Malik Sims, Darius Wiggins, Jamal Terrell,
     Rico Thomas, Dominique Jones, Akeem Tate, Antione Randolph, Antwain Holmes, Antwan Love,
     Antwon Hines, Cedrick Holloway]
Hispanic:
  female:
    [Guadalupe Barajas, Yesenia Velazquez, Blanca Orozco, Alejandra Juarez, Mayra Huerta,
     Juana Ibarra, Esmeralda Trejo, Luz Hernandez, Marisol Magana, Maribel Villalobos,
     Maritza Esquivel, Silvia Ramirez, Ana Mejia, Margarita Ayala, Rosa Ochoa, Liliana Palacios,
     Angelica Jimenez, Carolina Benitez, Gabriela Rodriguez, Adriana Mendez, Isabel Nava,
     Yolanda Cardenas, Raquel Rios, Alma Soto]
  male:
    [Javier Zavala, Juan Vazquez, Jesus Avalos, Hector Meza, Miguel Cervantes, Guillermo Rosas,
     Gustavo Gonzalez, Alejandro Espinoza, Jorge Portillo, Julio Cisneros, Santiago Contreras,
     Jose Rojas, Enrique Alvarado, Raul Esparza, Pedro Macias, Rafael Quintero, Ismael Zuniga,
     Josue Salgado, Francisco Guzman, Luis Murillo, Arturo Maldonado, Gerardo Rivas, Pablo Munoz,
     Marcos Tapia]
Asian:
  female:
    [Huong Zhang, Li Huang, Hong Li, Phuong Huynh, Ying Vu, Linh Wu, Trang Chen, Thuy Choi, Thao Vo,
     Thu Lin, Yan Lu, Mai Liu, Lakshmi Patel, Priya Tang, Anjali Lim, Meena Chung, Neha Chang,
     May Wong, Nisha Khan, Lily Ahmed, Van Lee, Jenny Xiong, Grace Truong, Annie Yang]
  male:
    [Huy Xiong, Hai Truong, Hung Yang, Long Vang, Minh Nguyen, Vinh Pham, Tuan Yu, Manoj Kaur,
     Sanjay Tran, Srinivas Phan, Anil Le, Rajesh Wang, Vijay Kim, Sandeep Ho, Sunil Shah,
     Vivek Chan, Suresh Lam, Ravi Singh, Ramesh Park, Syed Ali, Amit Zhang, Rahul Huang, Nikhil Li,
     Krishna Huynh]
